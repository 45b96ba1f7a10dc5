package server

import (
	"bytes"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/klog/v2"
)

const (
	// A host need not have both CAs.
	clientCAWait = 5 * time.Second
	clientCAPoll = 10 * time.Millisecond
)

// AwaitClientCAs delays the first answer until the host's client CAs have been read. The
// library reads them while it already serves, and meanwhile takes the aggregator for anonymous.
func AwaitClientCAs(config *genericapiserver.Config) {
	all, proxy := config.SecureServing.ClientCA, config.Authentication.RequestHeaderConfig
	if runner, runs := all.(dynamiccertificates.ControllerRunner); runs && proxy != nil {
		config.SecureServing.ClientCA = awaitedCAs{CAContentProvider: all, runner: runner, proxy: proxy.CAContentProvider}
	}
}

// awaitedCAs is the users' CA and the aggregator's, of which proxy is the second.
type awaitedCAs struct {
	dynamiccertificates.CAContentProvider
	runner dynamiccertificates.ControllerRunner
	proxy  dynamiccertificates.CAContentProvider
}

// RunOnce is what the library calls before it accepts connections.
func (a awaitedCAs) RunOnce(ctx context.Context) error {
	go a.runner.Run(ctx, 1)
	if wait.PollUntilContextTimeout(ctx, clientCAPoll, clientCAWait, true, func(context.Context) (bool, error) {
		proxy := bytes.TrimSpace(a.proxy.CurrentCABundleContent())
		return len(proxy) > 0 && len(a.CurrentCABundleContent()) > len(proxy), nil
	}) != nil {
		klog.InfoS("Serving without one of the host's client CAs, so its certificates count as anonymous",
			"configMap", "kube-system/extension-apiserver-authentication")
	}
	return nil
}

// Run has nothing left to start.
func (awaitedCAs) Run(context.Context, int) {}
