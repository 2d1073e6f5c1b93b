package messages

// Summary is a run's outcome as scripts and hooks get it.
type Summary struct {
	ID             string   `json:"id"`
	Job            string   `json:"job"`
	State          RunState `json:"state"`
	Tasks          int      `json:"tasks"`
	Read           int64    `json:"read"`
	Written        int64    `json:"written"`
	Dirty          int64    `json:"dirty"`
	Filtered       int64    `json:"filtered"`
	Bytes          int64    `json:"bytes"`
	Error          string   `json:"error"`
	UncountedFiles int64    `json:"uncountedFiles,omitempty"`
}

// Summary leaves out what only a follower needs.
func (s Status) Summary() Summary {
	c := s.Counts
	return Summary{
		ID: s.ID, Job: s.Job, State: s.State, Tasks: s.Tasks, Error: s.Error,
		Read: c.Read, Written: c.Written, Dirty: c.Dirty, Filtered: c.Filtered, Bytes: c.Bytes, UncountedFiles: c.UncountedFiles,
	}
}
