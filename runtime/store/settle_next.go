package store

// SettleWithNext is Settle for a caller that is about to change the store again. The settlement waits for
// that commit. The result must be called, once: it returns when the settlement is committed, and asks for a commit if none has come.
func (s *Store) SettleWithNext(end Settlement) (commit func() error) {
	j := &job{id: end.ID, work: func(t *tx) { t.settle(end) }, done: make(chan error, 1)}
	s.mu.Lock()
	s.waiting = append(s.waiting, j)
	s.mu.Unlock()
	return func() error {
		if len(j.done) == 0 {
			_ = s.share(&job{work: func(*tx) {}}) // j gets the error too, if it is in this commit
		}
		return <-j.done
	}
}
