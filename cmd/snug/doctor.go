package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/snug-k8s/snug/internal/command/doctor"
	"github.com/snug-k8s/snug/internal/terminal"
)

type doctorOptions struct {
	commonOptions
	forgeOptions
	cluster string
}

func newDoctorCommand(p *process) *cobra.Command {
	var o doctorOptions
	cmd := &cobra.Command{
		Use:   "doctor [DIR]",
		Short: "Check the repository, Prometheus, the token and the cluster",
		Long: `Doctor checks what snug depends on for the repository around DIR, and gives a fix for each
problem. What is not configured is skipped. It writes nothing, and exits with 1 if a check fails.`,
		Example: `  snug doctor
  snug doctor --prometheus http://localhost:9090 -o json
  snug doctor --cluster eu --context eu-admin`,
		Args: cobra.MaximumNArgs(1),
		RunE: parseAndRun(p, &o),
	}
	o.addConfigFlags(cmd)
	o.addServerFlags(cmd)
	o.addFinderFlags(cmd)
	o.addForgeFlags(cmd)
	o.addOutputFlag(cmd, formatTable, formatJSON)
	cmd.Flags().StringVar(&o.cluster, "cluster", "", "check only this `NAME` under clusters in the configuration")
	o.addOfflineFlag(cmd)
	return cmd
}

func (o *doctorOptions) parse(p *process, args []string) error {
	return cmp.Or(o.commonOptions.parse(p, args), o.parseForge(p, o.remote()))
}

func (o *doctorOptions) run(ctx context.Context, p *process) error {
	w, err := o.openWorkspace()
	if err != nil {
		return err
	}
	report, err := doctor.Run(ctx, w, doctor.Options{Gitops: o.gitopsOptions(p, w), Forge: o.forge, Cluster: o.cluster})
	if err != nil {
		return err
	}
	if o.output == formatJSON {
		err = printJSON(p, report)
	} else {
		err = printText(p, report.Table(terminal.Painter(p.color)))
	}
	if n := report.Count(doctor.Failed); err == nil && n > 0 {
		err = fmt.Errorf("%d of %d checks failed", n, len(report.Checks))
	}
	return err
}
