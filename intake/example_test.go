package intake_test

import (
	"context"
	"fmt"
	"log"

	"github.com/hostlink-sdk/hostlink/intake"
)

func ExampleDesk_Collect() {
	desk := intake.Desk{
		Home:      "testdata/home",
		LookupEnv: func(name string) (string, bool) { return "correct horse", name == "BOX_PASSWORD" },
	}
	answers, err := desk.Collect(context.Background(), nil, intake.Flags{
		Server:   []string{"web=admin@box.example.com"},
		Password: []string{"BOX_PASSWORD"},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answers[0].ID, answers[0].Link.Address)
	fmt.Println(answers.Environ([]string{"LANG=C", "BOX_PASSWORD=correct horse"}))
	// Output:
	// web admin@box.example.com:22
	// [LANG=C]
}

func ExampleDesk_Answer() {
	settings, err := intake.ParseSettings([]byte(`
host: box.example.com
user: deploy
identity_file: ~/.ssh/deploy
workdir: /srv/app
`))
	if err != nil {
		log.Fatal(err)
	}
	desk := intake.Desk{Home: "testdata/home", Lazy: true} // the key is read at the link's first use
	answer, err := desk.Answer(context.Background(), "app", settings)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answer.Link.Address, answer.Link.Workdir)
	// Output: deploy@box.example.com:22 /srv/app
}
