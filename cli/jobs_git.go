package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/internal/service"
)

func (a *app) exportCommand() *cobra.Command {
	var prune bool
	cmd := &cobra.Command{
		Use: "export DIR", Short: "Write each stored job to a file, without its secrets",
		Args: arguments(1, 1, "one folder"),
		RunE: a.onFleet(func(ctx context.Context, svc *service.Service, args []string) error {
			changes, err := svc.Export(ctx, args[0], prune)
			list := changeList{app: a, counts: map[string]int{}}
			for _, change := range changes {
				list.print(change, change.File, "has no stored job; --prune removes it if an export wrote it")
			}
			if err == nil {
				list.sumUp("")
			}
			return cmp.Or(err, list.err)
		}),
	}
	cmd.Flags().BoolVar(&prune, "prune", false, "remove the exported files of jobs that are no longer stored")
	return a.withJSON("print one JSON object a file", cmd)
}

func (a *app) applyCommand() *cobra.Command {
	var how service.Applying
	cmd := &cobra.Command{
		Use: "apply DIR", Short: "Store a folder's job files, and show what that changes",
		Args: arguments(1, 1, "one folder"),
		RunE: a.onFleet(func(ctx context.Context, svc *service.Service, args []string) (err error) {
			how.Here, err = a.submissionOf(ctx, job.File{}, map[string]string{})
			if err != nil {
				return err
			}
			list := changeList{app: a, counts: map[string]int{}}
			err = svc.Apply(ctx, args[0], how, func(change service.JobChange) {
				list.print(change, cmp.Or(change.Job, change.File), "has no file; --prune removes it")
			})
			if err == nil && how.DryRun {
				list.sumUp("Dry run, so nothing is stored: ")
			} else if err == nil {
				list.sumUp("")
			}
			return cmp.Or(err, list.err)
		}),
	}
	cmd.Flags().BoolVar(&how.Prune, "prune", false, "remove the stored jobs that have no file")
	cmd.Flags().BoolVar(&how.DryRun, "dry-run", false, "check the files and show the diff, but change nothing")
	return a.withJSON("print one JSON object a job", cmd)
}

// changeList prints and counts what an export or an apply does.
type changeList struct {
	*app
	counts map[string]int
	err    error
}

func (l *changeList) print(change service.JobChange, name, whyExtra string) {
	out := l.screen.stdout
	l.counts[change.Action]++
	switch {
	case l.json:
		l.err = cmp.Or(l.err, printJSON(out, change))
		return
	case change.Action == service.Extra:
		fmt.Fprintf(out, "%-9s %s %s\n", change.Action, oneLine(name), whyExtra)
	case change.Action == service.Skipped:
		fmt.Fprintf(out, "%-9s %s is no job file\n", change.Action, oneLine(name))
	case change.Action != service.Unchanged:
		fmt.Fprintf(out, "%-9s %s\n%s", change.Action, oneLine(name), printable(change.Diff))
	}
	l.newReport().warnAll(change.Warnings)
}

func (l *changeList) sumUp(lead string) {
	if l.json {
		return
	}
	var parts []string
	for _, action := range []string{service.Created, service.Updated, service.Removed, service.Unchanged} {
		parts = append(parts, fmt.Sprint(l.counts[action], " ", action))
	}
	fmt.Fprintf(l.screen.stdout, "%s%s.\n", lead, strings.Join(parts, ", "))
}
