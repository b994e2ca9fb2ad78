package matfile

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

var (
	wide   = rows{{1.5, -2, 3}, {4, 5.25, 6}}
	square = rows{{0.5, 1.5, 2.5}, {3.5, 4.5, 5.5}, {6.5, 7.5, 8.5}}
)

func utf16(s string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
	return encoded
}

var tableCases = []fileCase{
	{"savetxt", "# a b c\n1.500e+00 -2.000e+00 3.000e+00\n4.000e+00 5.250e+00 6.000e+00\n", wide},
	{"commas", "1.5,-2,3\n4,5.25,6", wide},
	{"commas and blanks", " 1.5 , -2,\t3\n4, 5.25, 6\n", wide},
	{"tabs and blanks", "\t1.5\t-2 3\n\t4  5.25\t6\n", wide},
	{"bars", "1.5|-2|3\n4|5.25|6\n", wide},
	{"MATLAB -tabs", "   1.5e+00\t  -2.0e+00\t   3.0e+00\t\n   4.0e+00\t   5.25e+00\t   6.0e+00\t\n", wide},
	{"trailing separators", "1.5,-2,3,\n4,5.25,6,\n", wide},
	{"CR", "1.5,-2,3\r4,5.25,6\r", wide},
	{"BOM, CR LF and Ctrl-Z", "\ufeff1.5,-2,3\r\n4,5.25,6\r\n\x1a", wide},
	{"UTF-16", utf16("α\tβ\tγ\r\n1,5\t−2\t3\r\n4\t5,25\t6\r\n"), wide},
	{"Latin-1 header", "\xc4;Gr\xf6\xdfe;c\n1,5;-2;3\n4;5,25;6\n", wide},
	{"comments", "% a\n! b\n// c\n1.5 -2 3  # first\n\n# d\n4 5.25 6\n", wide},
	{"quoted", "\"1.5\",\"-2\",\"3\"\n\"4\",\"5.25\",\"6\"\n", wide},
	{"quoted decimal commas", "\"1,5\",-2,3\n4,\"5,25\",6\n", wide},
	{"decimal commas and blanks", "1,5 -2 3\n4 5,25 6\n", wide},
	{"spreadsheet", "sep=;\nStiffness, run 7;;\n2024 results;;\n;;\na;b;c\nm;s;kg\n1,5;-2;3\n4;5,25;6\n;;\n", wide},
	{"titles", "Matrix of size 2 x 3\nRun 7\n-----\n1.5 -2 3\n4 5.25 6\n", wide},
	{"title as wide as the rows", "Test matrix 7\n1.5 -2 3\n4 5.25 6\n", wide},
	{"title one word short", "My matrix\n1.5 -2 3\n4 5.25 6\n", wide},
	{"title with a comma", "Stiffness, in N/m\n1,2,3\n4,5,6\n", rows{{1, 2, 3}, {4, 5, 6}}},
	{"title set apart", "Results\n\n1,2\n2,4\n", rows{{1, 2}, {2, 4}}},
	{"title that assigns", "n = 3\n1.5 -2 3\n4 5.25 6\n", wide},
	{"size line", "2 3\n1.5 -2 3\n4 5.25 6\n", wide},
	{"Fortran", " 0.15D+01 -.2d1 +3.\n 4.0E0 5.25 6\n", wide},
	{"Fortran's long exponent", "1.5-100 2.5+101\n", rows{{1.5e-100, 2.5e101}}},
	{"Octave", "# name: A\n# type: matrix\n# rows: 2\n# columns: 3\n 1.5 -2 3\n 4 5.25 6\n", wide},
	{"booleans", "a,b\nTrue,False\nFALSE,TRUE\n", rows{{1, 0}, {0, 1}}},
	{"one column", "value\n1\n2.5\n", rows{{1}, {2.5}}},
	{"one column below a title", "Report\n\"\"\nvalue\n1\n2.5\n", rows{{1}, {2.5}}},
	{"one number", "7", rows{{7}}},

	{"pandas", ",0,1,2\n0,1.5,-2.0,3.0\n1,4.0,5.25,6.0\n", wide},
	{"pandas, shuffled", ",0,1,2\n7,1.5,-2.0,3.0\n3,4.0,5.25,6.0\n", wide},
	{"pandas, numeric names", ",0.1,0.2,0.3\n0,1.5,-2.0,3.0\n1,4.0,5.25,6.0\n", wide},
	{"pandas, index=False", "0,1,2\n1.5,-2.0,3.0\n4.0,5.25,6.0\n", wide},
	{"pandas, header=False", "0,0.5,1.5,2.5\n1,3.5,4.5,5.5\n2,6.5,7.5,8.5\n", square},
	{"pandas, named index", "node,0,1,2\n0,1.5,-2.0,3.0\n1,4.0,5.25,6.0\n", wide},
	{"pandas, saved twice", "Unnamed: 0,a,b,c\n0,1.5,-2.0,3.0\n1,4.0,5.25,6.0\n", wide},
	{"pandas, dates", "date,a,b,c\n2024-01-01,1.5,-2,3\n2024-01-02,4,5.25,6\n", wide},
	{"pandas, tabs", "\t0\t1\t2\n0\t1.5\t-2.0\t3.0\n1\t4.0\t5.25\t6.0\n", wide},
	{"pandas, printed", "     0     1    2\n0  1.5 -2.00  3.0\n1  4.0  5.25  6.0\n", wide},
	{"labels with numbers", "\tx 1\tx 2\tx 3\nrow 1\t1.5\t-2\t3\nrow 2\t4\t5.25\t6\n", wide},
	{"labels alone", "a,1.5,-2,3\n\"b, \"\"c\"\"\",4,5.25,6\n", wide},
	{"labels, some numeric", ",a,b,c\n1,1.5,-2,3\nX,4,5.25,6\n", wide},
	{"labels below a title", "Year,2024\nname,a,b,c\nx,1.5,-2,3\ny,4,5.25,6\n", wide},
	{"index called #", "#,a,b,c\n1,1.5,-2,3\n2,4,5.25,6\n", wide},
	{"write.csv", "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",1.5,-2,3\n\"2\",4,5.25,6\n", wide},
	{"write.csv2", "\"\";\"V1\";\"V2\";\"V3\"\n\"1\";1,5;-2;3\n\"2\";4;5,25;6\n", wide},
	{"write.csv, numeric names", "\"1\",\"2\",\"3\"\n1.5,-2,3\n4,5.25,6\n", wide},
	{"write.table", "\"V1\" \"V2\" \"V3\"\n\"8\" 1.5 -2 3\n\"5\" 4 5.25 6\n", wide},
	{"write.table, no quotes", "V1 V2 V3\n1 1.5 -2 3\n2 4 5.25 6\n", wide},
	{"write.table, no header", "\"1\" 1.5 -2 3\n\"2\" 4 5.25 6\n", wide},
	{"R, printed", "     [,1]  [,2] [,3]\n[1,]  1.5 -2.00    3\n[2,]  4.0  5.25    6\n", wide},

	{"i+j", "0,1,2\n1,2,3\n2,3,4\n", rows{{0, 1, 2}, {1, 2, 3}, {2, 3, 4}}},
	{"swap", "0,1\n1,0\n", rows{{0, 1}, {1, 0}}},
	{"counting entries", "1,2,3\n4,5,6\n", rows{{1, 2, 3}, {4, 5, 6}}},
	{"two columns of integers", "1,2\n3,4\n5,6\n", rows{{1, 2}, {3, 4}, {5, 6}}},
	{"unit vector", "0\n1\n0\n", rows{{0}, {1}, {0}}},
	{"integer frame", "0,1,2\n5,3,1\n2,2,7\n", ":header"},
	{"series", "0\n0.5\n0.25\n", ":noheader"},
	{"years", "land,2020,2021\nA,0.5,0.7\nB,0.1,0.2\n", ":header"},
	{"counting column", "t,x\n1,0.5\n2,0.7\n3,0.9\n", ":index"},
	{"counting column, settled", "t,x\n1.0,0.5\n2,0.7\n3,0.9\n", rows{{1, 0.5}, {2, 0.7}, {3, 0.9}}},
	{"counting row, settled", "1.0,2,3\n0.5,0.1,0.9\n", rows{{1, 2, 3}, {0.5, 0.1, 0.9}}},
	{"identifiers beside a square", "id,a,b,c\n17,0.5,1.5,2.5\n4,3.5,4.5,5.5\n9,6.5,7.5,8.5\n", square},
	{"index that makes a square", "0,0.5,0.1\n1,0.7,0.2\n2,0.9,0.3\n", ":index"},
	{"title or short header", "My matrix\n1 5 6\n2 7 8\n", ":index"},
	{"two indices", ",,a,b\n0,0,1.5,2.5\n0,1,3.5,4.5\n", "several columns have no name"},
	{"triplets", "row,col,value\n0,0,1.5\n", "list of entries"},
	{"triplets by row", "1 1 4\n1 2 -1\n2 1 -1\n2 2 4\n", "list of entries"},
	{"triplets by column, as floats", "1.0e0 1.0e0 4.5\n2.0e0 1.0e0 -1\n1.0e0 2.0e0 -1\n2.0e0 2.0e0 4\n", "list of entries"},
	{"triplets below their size", "2 2 3\n0 0 4.5\n0 1 -1\n1 1 4\n", "list of entries"},
	{"three columns of an identity", "1 0 0\n0 1 0\n0 0 1\n0 0 0\n", rows{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {0, 0, 0}}},
	{"unsorted triplets", "2 1 7\n1 3 5\n3 2 2\n1 1 9\n", "list of entries"},
	{"triplets that repeat a place", "2 2 0.5\n1 1 2\n2 2 0.5\n1 2 1\n", "list of entries"},
	{"triplets far apart", "i j v\n900 17 2\n31 4000 1\n55 12 3\n77 77 1\n", "list of entries"},
	{"three triplets", "3 1 0.5\n1 1 2.5\n2 3 1.5\n", "list of entries"},
	{"triplets from pandas", ",a,b,c\n0,2,1,7\n1,1,3,5\n2,3,2,2\n3,1,1,9\n", "list of entries"},
	{"edges", "2 1\n1 3\n3 2\n4 1\n", "list of entries"},
	{"square of integers", "2 1 0\n1 2 1\n0 1 2\n", rows{{2, 1, 0}, {1, 2, 1}, {0, 1, 2}}},
	{"variables named like summaries", ",mean,std\nmean,1,2\nstd,2,5\n", rows{{1, 2}, {2, 5}}},
	{"shape of two columns", "2 2\n1.5 2\n3 4\n", ":header"},
	{"fewer names than columns", "a,b\n1,5,2,25\n3,5,4,75\n", "2 names for 4 columns"},

	{"thousands", "\"1,234.5\",\"2,000\"\n3,\"1,000,000\"\n", rows{{1234.5, 2000}, {3, 1e6}}},
	{"German thousands", "1.234;2\n3,5;1.000.000,25\n", rows{{1234, 2}, {3.5, 1000000.25}}},
	{"French and Swiss thousands", "1 234,5;2\u202f000\n3'000;4\n", rows{{1234.5, 2000}, {3000, 4}}},
	{"three decimals", "1.234 2\n3 4.567\n", rows{{1.234, 2}, {3, 4.567}}},
	{"three decimals, semicolons", "1,234;2\n3;4,567\n", rows{{1.234, 2}, {3, 4.567}}},
	{"doubtful comma", "1,234\t2\n3\t4\n", `line 1, column 1: "1,234" may be a fraction`},
	{"doubtful point", "7;2\n3;1.234\n", `line 2, column 2: "1.234" may be a fraction`},
	{"two decimal marks", "1.5;2\n3;4,5\n", "line 2, column 2: \"4,5\" has another decimal mark"},
	{"unquoted thousands", "1,000.5,2\n3,400.5,6\n", "leading zero"},
	{"a column of decimal commas", "1,25\n-0,5\n", "one with a decimal comma"},
	{"a named column of decimal commas", "x\n1,25\n2,5\n", "one with a decimal comma"},

	{"empty cell", "1,2,3\n4,,6\n", "line 2, column 2: the cell is empty"},
	{"empty first cell", ",2,3\n4,5,6\n", "line 1, column 1: the cell is empty"},
	{"empty last cell", "1,2,\n4,5,6\n", "line 1, column 3: the cell is empty"},
	{"empty cell between tabs", "1\t\t3\n4\t\t6\n", "line 1, column 2: the cell is empty"},
	{"empty named column", "a,b,c\n1,2,\n4,5,\n", "line 2, column 3: the cell is empty"},
	{"empty last column of a square", "1,2,\n4,5,\n7,9,\n", "line 1, column 3: the cell is empty"},
	{"empty row", "1,2\n,\n3,4\n", "line 2: the cells of this row are empty"},
	{"empty labeled row", ",x,y\na,,\nb,1,2\n", "line 2, column 2: the cell is empty"},
	{"empty row of a column", "x\n\"\"\n1.5\n", "line 2, column 1: the cell is empty"},
	{"short first row", "1 2\n3 4 5\n6 7 8\n", "line 1 has 2"},
	{"wrong size line", "4 3\n3 4 5\n6 7 8\n", "line 1 has 2"},
	{"long row", "1 2\n3 4\n5 6 7\n", "line 3 has 3"},
	{"bad first row", "1,abc,3\n4,5,6\n7,8,9\n", `line 1, column 2: "abc"`},
	{"bad first cell", "abc,2,3\n4,5,6\n7,8,9\n", `line 1, column 1: "abc"`},
	{"bad first row beside labels", "n,a,b\nx,about 1,2\ny,3,4\n", `"about 1"`},
	{"bad first row below a header", "a,b,c\nlow,high,2\n3,4,5\n", `"low"`},
	{"units", "a,b,c\n-,-,-\n1.5,-2,3\n4,5.25,6\n", wide},
	{"names of months", "5 Jan 2024,1.5,-2,3\n16-Feb-24,4,5.25,6\n", wide},
	{"empty last column between tabs", "1\t2\t\n4\t5\t\n7\t9\t\n", "the cell is empty"},
	{"bad last label", "1,2,3\nx,5,6\n", `line 2, column 1: "x"`},
	{"first row missing", "NaN NaN\n1 2\n", `"NaN"`},
	{"first row overflows", "**** ****\n1 2\n", `"****"`},
	{"first column in percent", "5%,1\n6%,2\n", `"5%"`},
	{"first column missing", "NA,1\nNA,2\n", `"NA"`},
	{"spreadsheet error", "1,2\n#N/A,3\n4,5\n", `line 2, column 1: the entry is "#N/A"`},
	{"overflow", "1 2\n3 1e999\n", "row 2, column 2"},
	{"fields run together", "1.0E+00-2.0E+00\n", "is not a number"},
	{"footer", "1 2\n3 4\nThe end\n", "start it with #"},
	{"Octave sparse", "# name: S\n# type: sparse matrix\n1 1 5\n", "Octave"},
	{"Octave, two variables", "# type: matrix\n1 2\n# type: matrix\n3 4\n", "Octave"},
	{"late banner", "% by me\n%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 5\n", "must be the first line"},
	{"header alone", "a,b\n", "no numbers"},
	{"nothing", "", "empty"},
	{"binary", "\x89PNG\r\n\x1a\n\x00\x00", "not recognised"},
}

func TestTables(t *testing.T) { runCases(t, tableCases) }

func TestTableBeyondItsSample(t *testing.T) {
	m, err := parse(strings.Repeat("1.234;7.000\n", 1000)+"2,5;7\n", "")
	expect(t, m, err, ":comma")
	m, err = parse(strings.Repeat("1234;7\n", 1000)+"2,5;7\n", "")
	must(t, err)
	if m.Rows != 1001 || m.Dense.At(0, 0) != 1234 || m.Dense.At(1000, 0) != 2.5 {
		t.Errorf("%d rows, from %v to %v", m.Rows, m.Dense.At(0, 0), m.Dense.At(m.Rows-1, 0))
	}
	m, err = parse(strings.Repeat("1.5,7\r\n", 1000)+"2.5\r\n", "")
	expect(t, m, err, "line 1001 has 1")
}

// Spoiling any one cell of a table must be noticed, wherever it lies.
func TestSpoiledCellIsNeverSkipped(t *testing.T) {
	for _, separator := range []string{",", ";", "\t", " "} {
		for _, top := range []string{"", "a b c\n", "Results\n"} {
			for _, spoiled := range []string{"", "x", "NA", "1.2.3", "-", "?", "#REF!", "1e"} {
				for k := range 9 {
					cells := []any{5.5, 2, 7, 4, 9.25, 6, 3, 8, 1}
					cells[k] = spoiled
					content := fmt.Sprintf(strings.ReplaceAll(top+strings.Repeat("%v %v %v\n", 3), " ", separator), cells...)
					if m, err := parse(content, ""); err == nil {
						t.Errorf("%q was read as %v", content, rowsOf(t, m))
					}
				}
			}
		}
	}
}

func TestColumnOfDecimalCommas(t *testing.T) {
	const doubt = "may be two numbers, or one with a decimal comma"
	for _, c := range []fileCase{
		{"plain", "1,5\n2,25\n-3,5\n", doubt},
		{"among integers", "1\n2,25\n3\n", "line 2: \"2,25\" " + doubt},
		{"with thousands", "1.234,5\n2,25\n", doubt},
		{"below a title", "Loads, in kN\n1,5\n2,5\n", doubt},
		{"settled as one", "1,5;\n2,25;\n3;\n", rows{{1.5}, {2.25}, {3}}},
		{"quoted", "\"1,5\"\n\"2,25\"\n", rows{{1.5}, {2.25}}},
		{"settled as two", "1, 5\n2,25\n", rows{{1, 5}, {2, 25}}},
		{"two names", "x,y\n1,5\n3,25\n", rows{{1, 5}, {3, 25}}},
		{"two names with spaces", "load 1,load 2\n1,5\n3,25\n", rows{{1, 5}, {3, 25}}},
		{"numbered, and a line more than expected", "0,1\n1,5\n3,25\n", rows{{1, 5}, {3, 25}}},
		{"as many lines as expected", "0,1\n1,5\n", doubt},
		{"a sign after the comma", "1,5\n2,-25\n", rows{{1, 5}, {2, -25}}},
		{"halves that no fraction has", "1,9\n1,10\n", rows{{1, 9}, {1, 10}}},
		{"one row of the expected length", "1,5\n", rows{{1, 5}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			m, err := ReadData(save(t, "b.csv", c.content), 2)
			expect(t, m, err, c.want)
		})
	}
}

func TestPointsOfAnIntegerGrid(t *testing.T) {
	m, err := ReadPoints(save(t, "p.csv", "0,0\n0,1\n1,0\n1,1\n"))
	expect(t, m, err, rows{{0, 0}, {0, 1}, {1, 0}, {1, 1}})
	m, err = ReadPoints(save(t, "p.csv", "0,5\n0,75\n1,25\n"))
	expect(t, m, err, "may be two numbers")
}
