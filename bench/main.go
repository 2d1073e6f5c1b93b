// Command bench times the dray binary beside each database's own bulk tools and
// DataX, checks every output against its source, and prints Markdown tables.
// It fails if a run fails or an output is wrong; a missed goal is only reported.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"

	"github.com/dray-sync/dray/internal/testserver"
)

type settings struct {
	dray, dataxHome, dir, chart, profiles string
	against                               string
	dataxChannels                         []int
	rows, wideRows                        int
	repeats                               int
	cases                                 *regexp.Regexp
	mysql                                 testserver.Flavour
	prepareOnly                           bool
}

func main() {
	progress := log.New(os.Stderr, "", log.Ltime)
	s, err := parseFlags(os.Args[1:])
	if err == nil {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		err = run(ctx, s, os.Stdout, progress)
		stop()
	}
	if err != nil {
		progress.Fatal("bench: ", err)
	}
}

func parseFlags(args []string) (settings, error) {
	s := settings{cases: regexp.MustCompile(""), dataxChannels: []int{2, 4, 8}}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.StringVar(&s.dray, "dray", "./dray", "the `binary` to measure; empty runs only the others")
	flags.Func("against", "another build's `binary`, as the reference of every speed case",
		func(value string) (err error) {
			s.against, err = findDray(value)
			return err
		})
	flags.StringVar(&s.dir, "dir", "", "`folder` that keeps generated data and the servers' data between runs (default: a temporary one)")
	flags.IntVar(&s.rows, "rows", 5_000_000, "rows in the table; memory is also measured at a tenth of them")
	flags.IntVar(&s.wideRows, "wide-rows", 3000, "rows in the table of 1 MiB rows")
	flags.IntVar(&s.repeats, "repeats", 1, "runs of each contender, interleaved; the median is reported")
	flags.BoolVar(&s.prepareOnly, "prepare", false, "only generate and load the data, into -dir")
	flags.StringVar(&s.chart, "chart", "", "also draw the times in this SVG `file`")
	flags.StringVar(&s.profiles, "profiles", "", "keep a processor profile of each of Dray's routes in this `folder`, by its absolute path")
	flags.Func("datax-channels", "the channel `counts` of which DataX's best is reported (default 2,4,8)", func(value string) error {
		s.dataxChannels = nil
		return json.Unmarshal([]byte("["+value+"]"), &s.dataxChannels)
	})
	noDataX := flags.Bool("no-datax", false, "leave DataX out even if DATAX_HOME is set")
	flags.Func("case", "run only the cases whose name matches this `regexp`, such as ^speed/ or pg-to-csv", func(value string) (err error) {
		s.cases, err = regexp.Compile(value)
		return err
	})
	flags.Func("mysql", "`server` for the MySQL cases: mariadb (default), mysql-5.7 or mysql-9", func(value string) error {
		for _, s.mysql = range []testserver.Flavour{testserver.MariaDB, testserver.MySQL57, testserver.MySQL9} {
			if s.mysql.String() == value {
				return nil
			}
		}
		return errors.New("choose mariadb, mysql-5.7 or mysql-9")
	})
	_ = flags.Parse(args) // exits on error
	if !*noDataX {
		s.dataxHome = os.Getenv("DATAX_HOME")
	}
	switch {
	case flags.NArg() > 0:
		return s, fmt.Errorf("unexpected argument %q; choose cases with -case", flags.Arg(0))
	case s.rows < 10 || s.wideRows < 1 || s.repeats < 1:
		return s, errors.New("-rows must be at least 10, and -wide-rows and -repeats at least 1")
	case s.prepareOnly && s.dir == "":
		return s, errors.New("-prepare needs -dir, or its work would be thrown away")
	}
	return s, nil
}

func run(ctx context.Context, s settings, out io.Writer, progress *log.Logger) error {
	speed := slices.Concat(speedCases(s), fileCases(s), jsonCases(s))
	for i := 0; i < len(speed) && s.against != ""; i++ {
		const mostCost = 1.03
		speed[i].reference, speed[i].maxRatio = otherBuild(s.against, speed[i].route), mostCost
	}
	speed = append(speed, trialsCase(s))
	speed = slices.DeleteFunc(append(speed, refreshCases(s)...), func(c speedCase) bool {
		return !s.cases.MatchString(c.name())
	})
	memory := slices.DeleteFunc(memoryCases(s), func(c memoryCase) bool { return !s.cases.MatchString(c.name()) })
	fleet := slices.DeleteFunc(fleetCases(s), func(c fleetCase) bool { return !s.cases.MatchString(c.name) })
	changes := slices.DeleteFunc(changesCases(s), func(c changesCase) bool { return !s.cases.MatchString(c.name) })
	systems := slices.DeleteFunc(systemCases(s), func(c systemCase) bool { return !s.cases.MatchString(c.name) })
	rivals := peerCases(s)
	if len(speed)+len(memory)+len(fleet)+len(changes)+len(systems)+len(rivals) == 0 {
		return fmt.Errorf("no case matches %q; try ^speed/, ^memory/, ^fleet/, ^changes/, ^whole/, ^system/, "+
			"^dirty/, ^peer/ or a route such as pg-to-csv",
			s.cases)
	}
	r := &runner{repeats: s.repeats, progress: progress}
	// Preparing needs Dray too, since it writes the Parquet and ORC sources.
	if err := r.findMovers(s); err != nil {
		return err
	}
	lab, err := openLab(ctx, s, progress)
	if err != nil {
		return err
	}
	defer lab.close()
	r.lab, lab.dray, lab.profiles = lab, r.binary, s.profiles
	if s.prepareOnly {
		return r.prepare(ctx, speed, memory)
	}
	results, err := r.runCases(ctx, speed, memory)
	findings, fleetErr := r.runFleetCases(ctx, fleet)
	streams, changesErr := r.runChangesCases(ctx, changes, s.mysql)
	loads, systemsErr := r.runSystemCases(ctx, systems)
	beside, peersErr := r.runPeerCases(ctx, rivals)
	results.print(out, lab.describe(ctx), s.repeats)
	printTable(out, findings, "on a fleet, in one run", "measured", "goal", "met")
	printTable(out, streams, "between two servers, in one run", "measured", "goal", "met")
	printTable(out, loads, "beside a system's own loader, in one run", "measured", "goal", "met")
	printPeers(out, beside)
	if s.chart != "" {
		err = errors.Join(err, os.WriteFile(s.chart, []byte(results.chart()), 0o644))
	}
	return errors.Join(err, fleetErr, changesErr, systemsErr, peersErr)
}
