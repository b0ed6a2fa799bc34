// Package broker lets an agent collect evidence from a production server and do
// nothing more. The agent names a typed operation and a target's alias, and never
// gets a key, an address, an account or a shell.
//
// [Open] a broker, [Broker.Enable] a project, and give each agent [Broker.Tools].
// The broker checks a request against the project's [Policy], waits for a person
// where the policy says so, and signs a grant. A [Connector] inside the private
// network fetches the grant from [Broker.ServeConnector] and carries it to the
// server's gate (see package grant). The output is masked for the agent and
// sealed for the record.
//
// The broker authenticates connectors itself. For everyone else it believes the
// [Caller] that it is given; package gateway derives one from a token.
//
// Each change is stored in one transaction with its audit [Event], so there is
// never one without the other. No error, result or event names a destination.
package broker
