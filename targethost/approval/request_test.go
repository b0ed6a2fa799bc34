package approval_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

func TestADiffIsShownByLinesAndStaysText(t *testing.T) {
	request := approval.Request{
		Host: "web", Tool: "host_edit", Class: approval.Write, Call: "{}",
		Diff: "@@ -1 +1 @@\n-a\x1b[2J\n+b\rhost:   db\n",
	}
	assert.Equal(t, `host:   web
tool:   host_edit
class:  write
call:   {}
diff:   @@ -1 +1 @@
        -a\x1b[2J
        +b\rhost:   db
`, request.String())
}

func TestAnIntentIsNoPartOfAnIdentity(t *testing.T) {
	for with, without := range map[string]string{
		`{"intent":"why"}`:                              `{}`,
		`{"host":"web","intent":"why"}`:                 `{"host":"web"}`,
		`{"host":"web","intent":"why","n":1}`:           `{"host":"web","n":1}`,
		`{ "intent": "why", "n": 1}`:                    `{"n":1}`,
		`{"env":{"intent":"why","a":1},"intent":"why"}`: `{"env":{"intent":"why","a":1}}`,
	} {
		worded, bare := approval.Request{Call: with, Intent: "why"}, approval.Request{Call: without}
		assert.Equal(t, bare.Identity(), worded.Identity(), with)
	}
}
