package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/manifest"
)

func manifestCommand() *cobra.Command {
	return parent("manifest", "Check an agent.yaml, and show what it asks for", manifestCheckCommand(),
		manifestConsentCommand())
}

func manifestCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "check FILE", Short: "List a manifest's findings, and fail if one is an error", Args: cobra.ExactArgs(1),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		findings, err := manifest.CheckFile(args[0])
		if err != nil {
			return err
		}
		if err := printFindings(*asJSON, args[0], findings); err != nil {
			return err
		}
		failures := 0
		for _, finding := range findings {
			if finding.Level == manifest.Error {
				failures++
			}
		}
		if failures > 0 {
			return manifest.ErrBadManifest.Errorf("%s has %s", args[0], counted(failures, "error")).
				Next("Mend the lines that are listed")
		}
		return nil
	}
	return cmd
}

func printFindings(asJSON bool, path string, findings []manifest.Finding) (err error) {
	switch {
	case asJSON:
		return printJSON(append([]manifest.Finding{}, findings...))
	case len(findings) == 0:
		return say("%s: no findings", path)
	}
	for _, finding := range findings {
		err = errors.Join(err, say("%s: %s", path, finding))
	}
	return err
}

// A consent is what a person reads before they allow an agent to run.
type consent struct {
	Badge       string               `json:"badge"`
	TargetHosts []string             `json:"target_hosts"`
	Row         *manifest.ConsentRow `json:"consent,omitempty"`
	Widens      *bool                `json:"widens,omitempty"` // nil without --since
	Added       []string             `json:"added,omitempty"`
}

func manifestConsentCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "consent FILE [--since OLD]", Short: "Show what a person agrees to", Args: cobra.ExactArgs(1),
	}
	since := cmd.Flags().String("since", "", "also say what is new since the manifest `OLD`")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		m, err := manifest.Load(args[0])
		if err != nil {
			return err
		}
		c := consent{Badge: m.Badge(), TargetHosts: append([]string{}, m.IDs()...)}
		if row, needed := m.Consent(); needed {
			c.Row = &row
		}
		if *since != "" {
			old, err := manifest.Load(*since)
			if err != nil {
				return err
			}
			c.Widens, c.Added = new(m.Widens(old)), m.AddedSince(old)
		}
		return orJSON(*asJSON, printConsent)(c)
	}
	return cmd
}

func printConsent(c consent) error {
	lines := []string{"This agent takes no server."}
	if c.Row != nil {
		lines = []string{"[" + c.Badge + "]", c.Row.Warning}
	}
	switch {
	case c.Widens == nil:
	case *c.Widens:
		lines = append(lines, "Ask for consent again. This version adds: "+strings.Join(c.Added, ", ")+".")
	default:
		lines = append(lines, "This version adds no target host and no program.")
	}
	return sayEach(lines...)
}
