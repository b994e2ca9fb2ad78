package matfile

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

const measured = "0.5,1.25,-2.5\n1.5,0.75,3.5\n-0.25,2.5,1.5\n2.75,-1.5,0.25\n"

var samples = rows{{0.5, 1.25, -2.5}, {1.5, 0.75, 3.5}, {-0.25, 2.5, 1.5}, {2.75, -1.5, 0.25}}

// beside puts a first column before the measured ones.
func beside(first ...any) string {
	return fmt.Sprintf("%v,"+strings.Replace(measured, "\n", "\n%v,", 3), first...)
}

// Each file is refused with a message that names the option, and is read rightly with it.
func TestTwoReadings(t *testing.T) {
	const precise = "0.912345,0.312345,0.512345\n0.112345,0.712345,0.212345\n0.612345,0.112345,0.912345\n"
	const counts, spectra = "3,9,4\n7,1,8\n2,2,6\n9,4,5\n", "3,9,4,1,5,9,2,6\n7,1,8,2,8,1,8,2\n2,2,6,1,4,1,4,2\n"
	for _, c := range []struct{ name, content, option, clean string }{
		{"wavelengths", "400,410,420\n" + measured, "header", measured},
		{"as floats", "400.0,410.0,420.0\n" + measured, "header", measured},
		{"falling, uneven", "700.5,531.2,480.9\n" + measured, "header", measured},
		{"within the data's range", "0.1,0.2,0.3\n" + measured, "header", measured},
		{"shorter than the data", "0.4,0.5,0.8\n" + precise, "header", precise},
		{"identifiers", "7157,672,1956\n" + measured, "header", measured},
		{"below names", "a,b,c\n400,410,420\n" + measured, "header", measured},
		{"years above counts", "2019,2020,2022\n" + counts, "header", counts},
		{"rising above counts", "1,2,3,4,6,7,8,9\n" + spectra, "header", spectra},
		{"beside labels", "site,400,410,420\n" + beside("a", "b", "c", "d"), "header", measured},
		{"two columns", "400 410\n1 2\n3 2\n2 5\n", "header", "1 2\n3 2\n2 5\n"},
		{"total", "n,a,b,c\n" + beside("a", "b", "c", "d") + "Total,4.5,3,2.75\n", "footer", measured},
		{"total below an index", ",a,b,c\n" + beside(0, 1, 2, 3) + "TOTAL:,4.5,3,2.75\n", "footer", measured},
		{"mean and spread", beside("a", "b", "c", "d") + ",,,\nMean,1.1,0.8,0.7\nSD,1.3,1.7,2.5\n", "footer", measured},
		{"total in another language", beside("a", "b", "c", "d") + "Yhteensä,4.5,3.0,2.75\n", "footer", measured},
		{"total without a label", measured + "4.5,3,2.75\n", "footer", measured},
		{"years down the side", "year,a,b,c\n" + beside(2001, 2002, 2003, 2004), "index", measured},
		{"serial dates", "Date,a,b,c\n" + beside(45296, 45338, 45358.5, 45410), "index", measured},
		{"shuffled identifiers", "Id,a,b,c\n" + beside(17, 4, 90, 23), "index", measured},
		{"subjects", "id,a,b,c\n" + beside(1, 1, 2, 2), "index", measured},
		{"index beside integers", "n,a,b\n1,4,7\n2,9,1\n3,5,5\n", "index", "4 7\n9 1\n5 5\n"},
		{"a label that starts with #", "n,a,b,c\n" + beside("a", "#b", "c", "d"), "nocomments", measured},
		{"the first label, with %", beside("% change", "b", "c", "d"), "nocomments", measured},
		{"the last, below a blank cell", ",a,b,c\n" + beside(1, 2, 3, "#4"), "nocomments", measured},
		{"all the labels", "n,a,b,c\n" + beside("#1", "#2", "#3", "#4"), "nocomments", measured},
		{"a row that is commented out", beside("a", "b", "c", "d") + "# e,1,2,3\n", "comments", measured},
		{"decimal commas", "1,5\n2,25\n3\n", "comma", "1.5\n2.25\n3\n"},
		{"two columns of integers", "1,5\n2,25\n", "point", "1 5\n2 25\n"},
		{"thousands", "1,234\t2\n3\t4\n", "point", "1234 2\n3 4\n"},
		{"fractions in quotes", "\"1,234\",2\n3,4\n", "comma", "1.234 2\n3 4\n"},
		{"zeros in front", "1.5,007\n2.5,010\n", "point", "1.5 7\n2.5 10\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := save(t, "samples.csv", c.content)
			m, err := ReadData(path, 0)
			expect(t, m, err, ":"+c.option)
			clean, err := parse(c.clean, "noheader:noindex")
			must(t, err)
			m, err = ReadData(path+":"+c.option, 0)
			expect(t, m, err, rowsOf(t, clean))
		})
	}
}

func TestOptionsThatKeepEverything(t *testing.T) {
	for _, c := range []struct {
		content, options string
		want             any
	}{
		{"400,410,420\n" + measured, "noheader", append(rows{{400, 410, 420}}, samples...)},
		{"0,1,2\n" + measured, "noheader", append(rows{{0, 1, 2}}, samples...)},
		{"a,b,c\n" + measured, "header", samples},
		{"x,400,410,420\n" + beside(7, 8, 9, 3) + "The end\n", "footer:index:header", samples},
		{"a,1\nTotal,2\n", "nofooter", rows{{1}, {2}}},
		{"id,x\n1,5\n2,7\n", "noindex", rows{{1, 5}, {2, 7}}},
		{"2 1 7\n1 3 5\n3 2 2\n1 1 9\n", "noindex", rows{{2, 1, 7}, {1, 3, 5}, {3, 2, 2}, {1, 1, 9}}},
		{"1.5;2\n", "comma", "another decimal mark"},
		{"1\n", "footer", "no numbers"},
		{"1\n", "index", "no numbers"},
		{"1\n", "header:noheader", "contradicts"},
	} {
		m, err := parse(c.content, c.options)
		expect(t, m, err, c.want)
	}
	list, err := ReadList(filepath.Dir(save(t, "m1.csv", "400,410,420\n"+measured)) + ":header")
	must(t, err)
	expect(t, list[0], nil, samples)
}

func TestMeasuredColumnNamedLikeAnIndex(t *testing.T) {
	for _, name := range []string{"Index", "Id", "row"} {
		for _, values := range [][]any{{1.33, 1.52, 1.47, 1.41}, {3, 7, 3, 5}, {1, 2, 3.5, 4}} {
			m, err := ReadData(save(t, "s.csv", name+",a,b,c\n"+beside(values...)), 0)
			if err != nil || m.Cols != 4 {
				t.Errorf("%s above %v: %v, %v", name, values, m, err)
			}
		}
	}
}

func TestWhatWasSkippedIsSaid(t *testing.T) {
	for content, want := range map[string]string{
		"#1,2,3\n" + measured + "# 4,5,6\n":        "",
		"# remark\n" + measured:                    "",
		"0,1,2\n" + measured:                       `line 1 ("0,1,2")`,
		"Run 7\n\nid,a,b,c\n" + beside(1, 2, 3, 4): `lines 1 to 3 (ending in "id,a,b,c") and the first column (from "1")`,
	} {
		m, err := ReadData(save(t, "s.csv", content), 0)
		if expect(t, m, err, samples); err == nil && m.Skipped != want {
			t.Errorf("skipped %s, want %s", m.Skipped, want)
		}
	}
}

// Questions must be rare about tables that are nothing but data, and nothing may be dropped from them.
func TestPlainSamplesAreSeldomDoubted(t *testing.T) {
	const tables = 300
	rng, doubted := rand.New(rand.NewPCG(1, 2)), 0
	for range tables {
		n, p, digits, mean := 5+rng.IntN(30), 1+rng.IntN(9), []int{0, 1, 3, 12}[rng.IntN(4)], float64(rng.IntN(2)*50)
		var text strings.Builder
		for k := range n * p {
			v, _ := strconv.ParseFloat(fmt.Sprintf("%.*f", digits, mean+10*rng.NormFloat64()), 64)
			fmt.Fprint(&text, v, map[bool]string{false: "\t", true: "\n"}[k%p == p-1])
		}
		src := inMemory(text.String())
		src.role = asData
		if m, err := readMatrix(src, ""); err != nil {
			doubted++
		} else if m.Rows != n || m.Cols != p {
			t.Errorf("skipped %s of\n%s", m.Skipped, &text)
		}
	}
	if t.Log(doubted); doubted > tables/100 {
		t.Errorf("%d of %d tables were doubted", doubted, tables)
	}
}

func FuzzTableOptions(f *testing.F) {
	for _, c := range tableCases {
		f.Add(c.content, uint8(len(c.name)))
	}
	f.Fuzz(func(t *testing.T, content string, pick uint8) {
		src := inMemory(content)
		src.role = role(pick % 3)
		options := []string{"", "header", "index", "footer", "comma", "header:index:footer", "noheader:noindex:nofooter:point"}
		if m, err := readMatrix(src, options[pick%7]); err == nil && m.Rows*m.Cols == 0 {
			t.Errorf("an empty matrix was read from %q", content)
		}
	})
}
