package manifest_test

import (
	"fmt"
	"log"

	"github.com/hostlink-sdk/hostlink/manifest"
)

func Example() {
	m, err := manifest.Parse([]byte(`
intake:
  - id: server
    prompt: Which machine is out of disk space?
    type: host
    required: true
capabilities:
  targetHosts: [server]
`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Badge())
	fmt.Println(m.Hosts[0].Prompt)
	fmt.Println(m.AddedSince(manifest.Manifest{}))
	// Output:
	// target hosts: server
	// Which machine is out of disk space?
	// [target host server]
}

func ExampleCheck() {
	findings := manifest.Check([]byte(`intake:
  - id: server
    type: host
    default: admin@10.0.0.5
capabilities:
  targetHosts: [server, db]
`))
	for _, finding := range findings {
		fmt.Println(finding)
	}
	// Output:
	// line 4: error: a host question cannot have default, because the person gives the server and the sign-in at each run
	// line 6: error: the target host db needs a question under intake with that id and type: host
}
