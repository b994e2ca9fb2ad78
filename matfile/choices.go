package matfile

import (
	"fmt"
	"strings"
)

// A choice is the user's answer to a question about a table.
type choice int8

const (
	open choice = iota
	yes
	no
)

// choices are the words after a table's name, as in FILE:header:noindex.
type choices struct {
	header   choice // the first row of numbers names the columns
	index    choice // the first column names the rows
	footer   choice // the last row, and others such as Total, sum up the rest
	comments choice // a line that starts with a mark such as # is one
	comma    choice // is the decimal mark
}

func parseChoices(words string) (c choices, err error) {
	if words == "" {
		return c, nil
	}
	targets := map[string]*choice{"header": &c.header, "index": &c.index, "footer": &c.footer, "comments": &c.comments, "comma": &c.comma}
	for word := range strings.SplitSeq(words, ":") {
		name, negated := strings.CutPrefix(strings.Replace(word, "point", "nocomma", 1), "no")
		target := targets[name]
		if target == nil {
			return c, fmt.Errorf("a table has no variable or option %q; the options are header, noheader, index, noindex, footer, nofooter, comments, nocomments, comma and point", word)
		}
		if *target != open {
			return c, fmt.Errorf("%q repeats or contradicts an earlier option", word)
		}
		if *target = yes; negated {
			*target = no
		}
	}
	return c, nil
}

// twoReadings is the error for a part of a table that may be data, or what the option says.
func twoReadings(line int, part, reading, option string) error {
	return fmt.Errorf("line %d: %s may be %s; add :%s to the file's name if so, or :no%[4]s if it is data", line, part, reading, option)
}
