package tools

import (
	"context"
	"slices"
)

func hostListTool() Tool {
	return New(Spec[struct{}]{
		Name: "host_list", Effect: Reads, hostless: true,
		Description: "List this run's servers. Every tool takes host (an id from here; optional if there is only one) and intent (why, for the log). " +
			"sudo: a sudo password is held. stand_ins: text to write in env, stdin or file content in place of a secret.",
	}, listHosts)
}

type hostList struct {
	Hosts []listedHost `json:"hosts"`
}

type listedHost struct {
	ID       masked   `json:"id"`
	Sudo     bool     `json:"sudo"`
	StandIns []masked `json:"stand_ins,omitempty"`
}

func listHosts(_ context.Context, c *Call, _ struct{}) (hostList, error) {
	var list hostList
	for _, host := range c.set.config.Hosts {
		listed := listedHost{ID: masked(host.ID), Sudo: c.set.secrets.Load().sudo[host.ID]}
		for _, standIn := range c.set.config.StandIns {
			if slices.Contains(standIn.Hosts, host.ID) {
				listed.StandIns = append(listed.StandIns, masked(standIn.Text()))
			}
		}
		list.Hosts = append(list.Hosts, listed)
	}
	return list, nil
}
