package receipt_test

import (
	"crypto/ed25519"
	"fmt"
	"log"
	"os"

	"github.com/hostlink-sdk/hostlink/receipt"
)

func Example() {
	dir, _ := os.MkdirTemp("", "run")
	defer os.RemoveAll(dir)
	public, private, _ := ed25519.GenerateKey(nil)

	recorder, err := receipt.Create(dir, []receipt.Host{{ID: "web"}}, private)
	if err != nil {
		log.Panic(err)
	}
	call := receipt.Call{Host: "web", Tool: "host_run", Command: "uptime"}
	if err := recorder.Begin(&call); err != nil {
		log.Panic(err) // and do not send the call
	}
	call.ExitStatus = new(0)
	_ = recorder.End(&call)
	_ = recorder.Close()

	verified, err := receipt.Verify(dir, public)
	if err != nil {
		log.Panic(err)
	}
	for call, err := range receipt.Calls(dir, verified.Hosts[0].ID) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(verified.State, call.Host, call.Command, *call.ExitStatus)
	}
	// Output: complete web uptime 0
}
