package main

import (
	"crypto/ed25519"
	"os"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/receipt"
)

func receiptCommand(desk intake.Desk) *cobra.Command {
	return parent("receipt", "Read and check what a run left", receiptListCommand(desk), receiptShowCommand(),
		receiptVerifyCommand(), receiptRecoverCommand())
}

func receiptShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show RUN-DIR", Short: "Print a receipt, with its calls", Args: cobra.ExactArgs(1)}
	asJSON := jsonFlag(cmd)
	changes := cmd.Flags().Bool("changes", false, "print what the file tools changed, with the diffs")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		switch {
		case *changes && *asJSON:
			return usageError(cmd, "--changes has no JSON form; the call logs hold the changes as JSON")
		case *changes:
			return receipt.ShowChanges(os.Stdout, args[0])
		case !*asJSON:
			return receipt.Show(os.Stdout, args[0])
		}
		read, err := receipt.Read(args[0])
		if err != nil {
			return err
		}
		pending, err := receipt.Pending(args[0])
		if err != nil {
			return err
		}
		return printJSON(struct {
			receipt.Receipt
			Unfinished []receipt.Call `json:"unfinished,omitempty"`
		}{read, pending})
	}
	return cmd
}

// addKeyFlag returns a function that loads the key, or gives nil if none is asked for.
func addKeyFlag(cmd *cobra.Command) func() (ed25519.PublicKey, error) {
	path := cmd.Flags().String("key", "", "require a signature by the Ed25519 public key in `FILE`")
	return func() (ed25519.PublicKey, error) {
		if *path == "" {
			return nil, nil
		}
		return receipt.LoadPublicKey(*path)
	}
}

func receiptVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "verify RUN-DIR [--key FILE]", Short: "Check a receipt's hashes and its signature",
		Args: cobra.ExactArgs(1),
	}
	loadKey := addKeyFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		key, err := loadKey()
		if err != nil {
			return err
		}
		verified, err := receipt.Verify(args[0], key)
		if err != nil {
			return err
		}
		signature := "It is signed by that key."
		switch {
		case key != nil:
		case verified.SignedBy != "":
			signature = "Its signature is intact, but the signer was NOT checked: give the public key with --key."
		default:
			signature = "It is not signed, so this rules out damage but not forgery."
		}
		return say("The receipt matches its %s. %s", counted(len(verified.Files), "log"), signature)
	}
	return cmd
}

func receiptRecoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "recover RUN-DIR", Short: "Complete the receipt of a run that was killed", Args: cobra.ExactArgs(1),
	}
	var keyFile string
	addSignKeyFlag(cmd, &keyFile)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		key, err := signingKey(keyFile)
		if err != nil {
			return err
		}
		return receipt.Recover(args[0], key)
	}
	return cmd
}
