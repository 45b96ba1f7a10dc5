package etcd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"

	"github.com/mcdns/mcdns/pkg/store"
)

// OpenEmbedded runs etcd inside the process, on files under dir and with no
// port open. A write is on disk before it is acknowledged.
func OpenEmbedded(ctx context.Context, dir string) (store.Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// etcd would wait for ever for its own lock.
	lock, err := fileutil.TryLockFile(filepath.Join(dir, "lock"), os.O_WRONLY|os.O_CREATE, 0o600)
	if errors.Is(err, fileutil.ErrLocked) {
		return nil, fmt.Errorf("another mcdns is using %s: stop it, or choose another folder", dir)
	}
	if err != nil {
		return nil, err
	}
	server, err := startServer(ctx, filepath.Join(dir, "etcd"))
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	client := v3client.New(server.Server)
	return &etcdStore{client: client, prefix: DefaultPrefix, close: func() error {
		// A client without a connection reports its own cancellation.
		_ = client.Close()
		server.Close()
		return lock.Close()
	}}, nil
}

func startServer(ctx context.Context, dir string) (server *embed.Etcd, err error) {
	config := embed.NewConfig()
	config.Dir = dir
	config.ListenPeerUrls, config.ListenClientUrls, config.AdvertiseClientUrls = nil, nil, nil
	// A healthy etcd logs errors as it starts. Real ones come back from its calls.
	config.LogLevel = "panic"
	config.AutoCompactionMode, config.AutoCompactionRetention = embed.CompactorModePeriodic, "5m"
	// The only voter waits out one election timeout at each start.
	config.TickMs, config.ElectionMs = 50, 250

	// etcd panics on some kinds of damaged file.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s is damaged: %v; restore it from a backup", dir, cause)
		}
	}()
	if server, err = embed.StartEtcd(config); err != nil {
		return nil, fmt.Errorf("opening %s: %w", dir, err)
	}
	select {
	case <-server.Server.ReadyNotify():
		return server, nil
	case <-ctx.Done():
		server.Close()
		return nil, ctx.Err()
	}
}
