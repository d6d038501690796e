package supervisor

import "rcd/internal/confine"

func (d *Daemon) newCells() *confine.Cells {
	return confine.New(confine.Options{
		Sessions: directory[confine.Session]{d.sessions}, Config: d.Config.Confine, Paths: d.paths, Agents: d.agents,
		Keys: d.keys, Store: d.store, Attachments: d.attachments, Life: d.life, Counters: d.Counters,
		Changed: d.news.machineChanged,
	})
}
