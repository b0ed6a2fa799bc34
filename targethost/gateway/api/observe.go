package api

// Where observation is found. Its other bodies are types of package broker.
const (
	// ObserveMCPPath is where a member finds the observation tools.
	ObserveMCPPath = "/v1/observe/mcp"
	// ConnectorPath takes a connector's signed messages, and no token.
	ConnectorPath = "/v1/observe/connector"
)

// An Invitation has a connector's enrolment token, which is given this once.
type Invitation struct {
	Token string `json:"token"`
}

// A Placement names the connector that reaches a target.
type Placement struct {
	Connector string `json:"connector"`
}
