package receipt

// JobEnds returns the [JobEnded] events of one host, without their output, by the OutputID that the
// job's call has. A job that is missing still runs, or is detached and was not seen to end.
func JobEnds(dir, id string) (map[string]Event, error) {
	ends := map[string]Event{}
	for event, err := range Events(dir) {
		if err != nil {
			return nil, err
		}
		if event.Kind == JobEnded && event.Host == id && event.OutputID != "" {
			event.Output = Output{}
			ends[event.OutputID] = event
		}
	}
	return ends, nil
}
