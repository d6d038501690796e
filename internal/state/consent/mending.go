package consent

// PutTries sets the entry in Mending for the workspace at dir, if that is open.
func (r *Record) PutTries(dir string, tries int) {
	w, open := r.Workspace(dir)
	if !open || tries == 0 {
		delete(r.Mending, w.Dir)
		return
	}
	if r.Mending == nil {
		r.Mending = map[string]int{}
	}
	r.Mending[w.Dir] = tries
}
