package pool

// Drop ends the connections as if the link had died, and disowns one that is
// being made. The next caller connects again.
func (p *Pool) Drop() {
	p.mu.Lock()
	wasUp := len(p.conns) > 0
	p.connecting = nil
	p.dropAll(errLostUnsent())
	p.mu.Unlock()
	if wasUp {
		p.config.OnLost()
	}
}
