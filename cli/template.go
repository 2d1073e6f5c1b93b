package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/dray-sync/dray/engine/job"
)

func (a *app) templateCommand() *cobra.Command {
	var reader, writer string
	cmd := &cobra.Command{
		Use:     "template -r READER -w WRITER",
		Short:   "Print a job to fill in",
		Example: "  dray template -r mysqlreader -w postgresqlwriter > job.json",
		Args:    arguments(0, 0, "flags only"),
		RunE: func(*cobra.Command, []string) error {
			if reader == "" || writer == "" {
				return exitError{exitBadFlag, errors.New("name both plugins, as in -r mysqlreader -w txtfilewriter; `dray plugins` lists them")}
			}
			return a.printTemplate(reader, writer)
		},
	}
	cmd.Flags().StringVarP(&reader, "reader", "r", "", "the reader's name")
	cmd.Flags().StringVarP(&writer, "writer", "w", "", "the writer's name")
	return cmd
}

func (a *app) printTemplate(readerName, writerName string) error {
	reader, readerErr := job.Find(a.plugins.Readers, readerName)
	writer, writerErr := job.Find(a.plugins.Writers, writerName)
	if err := errors.Join(readerErr, writerErr); err != nil {
		return err
	}
	text, err := job.Template(reader, writer)
	if err == nil {
		_, err = io.WriteString(a.screen.stdout, text)
	}
	return err
}
