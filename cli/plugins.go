package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/job"
)

// reference is one plugin's part of the reference.
type reference struct {
	Name       string    `json:"name"`
	Summary    string    `json:"summary"`
	Keys       []job.Key `json:"keys"`
	sameKeysAs string
}

func references[T any](plugins []engine.Plugin[T]) []engine.Plugin[reference] {
	var all []engine.Plugin[reference]
	for _, p := range plugins {
		all = append(all, engine.Plugin[reference]{Name: p.Name, New: func() reference {
			return reference{Name: p.Name, Summary: p.Summary, Keys: job.PluginKeys(p), sameKeysAs: p.SameKeysAs}
		}})
	}
	return all
}

func (a *app) pluginsCommand() *cobra.Command {
	var asJSON, asMarkdown bool
	cmd := &cobra.Command{
		Use:   "plugins [NAME]",
		Short: "List the plugins, or one plugin's parameters",
		Args:  arguments(0, 1, "at most one plugin's name"),
		RunE: func(_ *cobra.Command, args []string) error {
			plugins := append(references(a.plugins.Readers), references(a.plugins.Writers)...)
			plugins = append(plugins, references(a.plugins.Transformers)...)
			for _, hook := range a.loader(nil).Plugins.Hooks {
				hook.Name += "hook"
				plugins = append(plugins, references([]engine.Plugin[engine.Hook]{hook})...)
			}
			if len(args) == 1 {
				plugin, err := job.Find(plugins, args[0])
				if err != nil {
					return err
				}
				plugins = []engine.Plugin[reference]{plugin}
			}
			var chosen []reference
			for _, plugin := range plugins {
				chosen = append(chosen, plugin.New())
			}
			slices.SortFunc(chosen, func(a, b reference) int { return strings.Compare(a.Name, b.Name) })
			switch out := a.screen.stdout; {
			case asJSON:
				return printJSON(out, chosen)
			case asMarkdown:
				printReferencePage(out, chosen)
			case len(args) == 1:
				printParameters(out, chosen[0])
			default:
				return printPluginList(out, chosen)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the reference as JSON")
	cmd.Flags().BoolVar(&asMarkdown, "markdown", false, "print the reference page, with the keys of the job itself")
	return cmd
}

func printPluginList(out io.Writer, plugins []reference) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, plugin := range plugins {
		fmt.Fprintf(w, "%s\t%s\n", plugin.Name, plugin.Summary)
	}
	fmt.Fprintln(w, "\n`dray plugins NAME` lists a plugin's parameters.")
	return w.Flush()
}

func printParameters(out io.Writer, plugin reference) {
	fmt.Fprintf(out, "%s: %s\n", plugin.Name, plugin.Summary)
	for _, key := range plugin.Keys {
		fmt.Fprintf(out, "\n%s  (%s)\n    %s\n", key.Path, traits(key), key.Help)
	}
}

func traits(key job.Key) string {
	text := key.Type
	if key.Values != nil {
		text = strings.Join(key.Values, ", ")
	}
	if key.Required {
		text += "; required"
	}
	if key.Default != "" {
		text += fmt.Sprintf("; default %q", key.Default)
	}
	return text
}

func printReferencePage(out io.Writer, plugins []reference) {
	fmt.Fprint(out, "# Reference\n\nEvery key of a job file. `make docs` generates this page from the config structs.\n")
	cell := strings.NewReplacer(`\`, `\\`, "|", `\|`, "*", `\*`, "<", `\<`, "__", `\_\_`).Replace
	own := reference{Name: "The job", Summary: "The keys outside the plugins' parameters.", Keys: job.Keys()}
	for _, plugin := range append([]reference{own}, plugins...) {
		if plugin.sameKeysAs != "" {
			fmt.Fprintf(out, "\n## %s\n\n%s Its keys are those of [%s](#%[3]s).\n", plugin.Name, plugin.Summary, plugin.sameKeysAs)
			continue
		}
		fmt.Fprintf(out, "\n## %s\n\n%s\n\n| Key | Value | Meaning |\n|---|---|---|\n", plugin.Name, plugin.Summary)
		for _, key := range plugin.Keys {
			fmt.Fprintf(out, "| `%s` | %s | %s |\n", key.Path, cell(traits(key)), cell(key.Help))
		}
	}
}
