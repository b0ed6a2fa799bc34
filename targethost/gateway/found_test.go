package gateway_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

func TestMaskFoundIsASettingOfOneRun(t *testing.T) {
	s := savedSite(t, "web")
	const command = "echo DB_PASSWORD=tiger$((4710 + 1))"
	assert.Contains(t, s.start(api.RunSettings{MaskFound: true}).run("web", command).Stdout, "DB_PASSWORD=[masked:password.")
	assert.Equal(t, "DB_PASSWORD=tiger4711\n", s.start(api.RunSettings{}).run("web", command).Stdout)
}
