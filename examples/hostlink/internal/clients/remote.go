package clients

import (
	"encoding/json"
	"strings"
)

// RemoteEntry returns, as one line of JSON, the entry for a gateway's run. No client
// speaks HTTP over a Unix socket, so there it starts the bridge.
func RemoteEntry(address, token string) string {
	if strings.HasPrefix(address, "unix:") {
		return compact(server{
			Type: "stdio", Command: "hostlink", Args: []string{"mcp", "--connect", address},
			Env: map[string]string{"HOSTLINK_GATEWAY_TOKEN": token},
		})
	}
	text, _ := json.Marshal(struct { // strings alone
		Type    string            `json:"type"`
		URL     string            `json:"url"`
		Headers map[string]string `json:"headers"`
	}{"http", address, map[string]string{"Authorization": "Bearer " + token}})
	return string(text)
}
