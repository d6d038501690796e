package supervisor

import (
	"rcd/internal/protocol"
	"rcd/internal/remote/push"
	"rcd/internal/server"
)

func (d *Daemon) revokeDevice(_ *server.Call, args protocol.DeviceArgs) (protocol.Device, error) {
	device, err := d.link.Revoke(args.Device)
	if err == nil {
		_ = d.notifier.Unsubscribe(device.ID) // each send checks the pairing too
	}
	if device.ID != "" { // it is locked out even if that could not be stored
		d.previews.EndDevice(device.ID)
		awaitExecs := d.execs.EndDevice(device.ID)
		awaitShells := d.shells.EndDevice(device.ID)
		awaitExecs()
		awaitShells()
	}
	return device, err
}

func (d *Daemon) renameDevice(_ *server.Call, args protocol.RenameDeviceArgs) (protocol.Device, error) {
	return d.link.RenameDevice(args.Device, args.Name)
}

func (d *Daemon) renameMachine(_ *server.Call, args protocol.MachineName) (protocol.MachineName, error) {
	name, err := d.link.Rename(args.Name)
	return protocol.MachineName{Name: name}, err
}

func (d *Daemon) deviceName(id string) string { return d.link.DeviceName(id) }

// forDevice refuses an op on push notifications to any caller but a paired device.
func forDevice[Args, Result any](
	run func(*server.Call, Args) (Result, error),
) func(*server.Call, Args) (Result, error) {
	return func(call *server.Call, args Args) (none Result, _ error) {
		if call.Actor.Device == "" {
			return none, protocol.Errorf(protocol.CodeInvalid, "only a paired device has push notifications").
				Fix("for this machine, set notify_command in config.toml")
		}
		return run(call, args)
	}
}

func (d *Daemon) getPush(call *server.Call, _ protocol.None) (protocol.PushState, error) {
	return d.notifier.State(call.Actor.Device)
}

func (d *Daemon) setPush(call *server.Call, args protocol.PushSubscription) (protocol.None, error) {
	return protocol.None{}, d.notifier.Subscribe(call.Actor.Device, args)
}

func (d *Daemon) stopPush(call *server.Call, none protocol.None) (protocol.None, error) {
	return none, d.notifier.Unsubscribe(call.Actor.Device)
}

func (d *Daemon) testPush(call *server.Call, none protocol.None) (protocol.None, error) {
	return none, d.notifier.Test(call.Ctx, call.Actor.Device)
}

// looking notes the session that a client shows, which then needs no notification. Any other name means none.
func (d *Daemon) looking(call *server.Call, args protocol.SessionArgs) (none protocol.None, _ error) {
	conn, err := call.Conn()
	if err != nil {
		return none, err
	}
	id, _ := d.sessions.ID(args.Session)
	d.notifier.Look(conn, id)
	conn.OnClose("looking", func() { d.notifier.Look(conn, "") })
	return none, nil
}

// startNotifier keeps the notifier abreast of the sessions for as long as the daemon works.
func (d *Daemon) startNotifier() {
	changed := d.news.next()
	recent, horizon := d.sessions.recentViews()
	d.notifier = push.Start(push.Options{
		File: d.paths.Push(), Machine: d.State.Identity.ID(), Log: d.Log,
		Counters: d.Counters, Alerts: d.witness.Alerts, Alarms: d.schedules.Alarms,
		Command: d.Config.NotifyCommand, Allowed: d.Config.PushAllow, Environ: d.keys.WithoutKeys,
		Link: func() (protocol.Bridge, []protocol.Device) {
			link := d.link.State()
			return link.Bridge, link.Devices
		},
		Approval: func(id string) *protocol.Approval {
			if item, err := d.store.Item(id); err == nil {
				return item.Approval
			}
			return nil
		},
	}, recent, horizon)
	d.life.Go(func() {
		for {
			select {
			case <-changed:
				changed = d.news.next()
				d.notifier.Observe(d.sessions.recentViews())
			case <-d.life.Work.Done():
				return
			}
		}
	})
}
