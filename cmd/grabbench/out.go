package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"example.com/grabbench/bench/result"
	"example.com/grabbench/reports"
)

const defaultOut = "grabbench-results"

// outFlag is the folder that a command's reports go to.
type outFlag struct {
	dir string
	// made lists the folders that open created, the outermost first.
	made []string
}

func (o *outFlag) declare(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.dir, "out", "", "the `folder` for the reports (default: a new one under "+defaultOut+")")
	cobra.CheckErr(cmd.MarkFlagDirname("out"))
}

// path is valid after open.
func (o *outFlag) path() string { return o.dir }

// open makes the folder and proves that it can be written.
func (o *outFlag) open() error {
	var err error
	if o.dir == "" {
		err = o.makeFresh()
	} else {
		err = o.makeAll(o.dir)
	}
	if err == nil {
		var probe *os.File
		if probe, err = os.CreateTemp(o.dir, ".probe"); err == nil {
			err = errors.Join(probe.Close(), os.Remove(probe.Name()))
		}
	}
	if err != nil {
		return fmt.Errorf("the reports cannot be written: %w; choose another folder with --out", err)
	}
	return nil
}

func (o *outFlag) makeAll(dir string) error {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		o.made = append(o.made, dir)
	}
	return os.MkdirAll(dir, 0o777)
}

// makeFresh never takes a folder that exists, even one made in the same second.
func (o *outFlag) makeFresh() error {
	if err := o.makeAll(defaultOut); err != nil {
		return err
	}
	stamp := filepath.Join(defaultOut, time.Now().Format("2006-01-02-150405"))
	o.dir = stamp
	for n := 2; ; n++ {
		if err := os.Mkdir(o.dir, 0o777); !errors.Is(err, fs.ErrExist) {
			o.made = append(o.made, o.dir)
			return err
		}
		o.dir = fmt.Sprintf("%s-%d", stamp, n)
	}
}

// close removes the folders that open made, if nothing was put in them.
func (o *outFlag) close() {
	for _, dir := range slices.Backward(o.made) {
		_ = os.Remove(dir) // fails, as it should, unless the folder is empty
	}
}

// publish saves a result with its reports, and prints it.
func (o *outFlag) publish(cmd *cobra.Command, r *result.Result) error {
	err := reports.Save(o.dir, r)
	_ = reports.Terminal(cmd.OutOrStdout(), r) // a closed pipe changes no verdict
	if err != nil {
		return unavailable(fmt.Errorf("the reports could not be written: %w", err))
	}
	say(cmd.ErrOrStderr(), "Reports are in %s", o.dir)
	return nil
}
