// Command gauntlet draws jobs from seeds, runs them, and judges what they
// return against the true matrix.
//
//	go run ./bench/gauntlet -from 1000 -runs 500
//	go run ./bench/gauntlet -set task=learn,family=lowrank,answers=float32 -v
//	go run ./bench/gauntlet -set field=complex,symmetry=plain
//
// A seed picks one value on each axis in trial.go, independently. To extend the
// gauntlet, add a value to an axis, a structure to matrices.go, a kind of
// points to points.go, a family to subjects.go or a judge to tasks.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
)

func main() {
	var (
		from    = flag.Uint64("from", 0, "the first seed")
		runs    = flag.Uint64("runs", 200, "how many seeds")
		set     = flag.String("set", "", "fix axes, as in task=learn,family=hss/hodlr; the axes are "+axisNames())
		verbose = flag.Bool("v", false, "print every run, not just the misses and failures")
		record  = flag.String("record", "", "write a line of JSON for each run to this file")
		against = flag.String("against", "", "compare with the runs of the same seeds in this record")
	)
	flag.Parse()
	log.SetFlags(0)
	fixed, err := parseFixed(*set)
	check(err)
	earlier, err := readRecord(*against)
	check(err)
	var lines *json.Encoder
	if *record != "" {
		f, err := os.Create(*record)
		check(err)
		defer f.Close()
		lines = json.NewEncoder(f)
	}

	var all []outcome
	for seed := *from; seed < *from+*runs; seed++ {
		o := run(draw(seed, fixed))
		all = append(all, o)
		if *verbose || o.Miss != "" || o.Status == failed {
			fmt.Println(o)
		}
		if lines != nil {
			check(lines.Encode(o))
		}
	}
	check(printTally(os.Stdout, all, earlier))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// readRecord returns the outcomes in a record by their seeds.
func readRecord(path string) (map[uint64]outcome, error) {
	if path == "" {
		return nil, nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	all := map[uint64]outcome{}
	for lines := json.NewDecoder(f); lines.More(); {
		var o outcome
		if err := lines.Decode(&o); err != nil {
			return nil, err
		}
		all[o.Seed] = o
	}
	return all, nil
}
