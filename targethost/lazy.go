package targethost

import "context"

// Connect has a lazy link connect now, if it has not.
func (l *Link) Connect(ctx context.Context) error {
	_, err := l.pool.Main(ctx)
	return err
}
