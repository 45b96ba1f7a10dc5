package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"
	genericapiserver "k8s.io/apiserver/pkg/server"
	genericoptions "k8s.io/apiserver/pkg/server/options"
	"k8s.io/client-go/rest"

	"github.com/mcdns/mcdns/pkg/member"
	"github.com/mcdns/mcdns/pkg/server"
)

func newServeCommand() *cobra.Command {
	o := newServeOptions()
	command := &cobra.Command{
		Use:   "serve",
		Short: "Serve the multiclusterdns.kubefed.io API",
		Long: "Serve the multiclusterdns.kubefed.io API as an aggregated API server of a host cluster,\n" +
			"with status and DNSEndpoints computed from the member clusters.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := o.validate(); err != nil {
				return err
			}
			return o.run(command.Context())
		},
	}
	o.addFlags(command.Flags())
	return command
}

// run checks what is cheap and local first, so that a mistake shows at once
// and before any log line.
func (o *serveOptions) run(ctx context.Context) (err error) {
	config := server.Config{
		Members: member.Config{
			SystemNamespace: o.systemNamespace, AllowedExecPlugins: o.allowedExecPlugins, StaleAfter: o.staleAfter, LostAfter: o.lostAfter,
		},
		SweepNamespaces: o.store.kind == storeKube, LeaseDuration: o.store.leaseDuration,
		AddressGrace: o.addressGrace, Resolver: o.resolver, InitialDomain: o.initialDomain(),
	}
	if o.memberKubeconfig != "" {
		if config.Members.File, err = member.OpenFile(o.memberKubeconfig); err != nil {
			return fmt.Errorf("--member-kubeconfig %s: %w", o.memberKubeconfig, err)
		}
	}
	if config.AdvertiseAddress, err = o.store.replicaAddress(o.serving.SecureServingOptions); err != nil {
		return err
	}
	host, err := o.hostConfig()
	if err != nil {
		return err
	}
	config.Members.Host = host
	unsupported, err := server.UnsupportedAdmission(host)
	if err != nil {
		return fmt.Errorf("%w; check --kubeconfig", err)
	}

	if config.Store, err = o.store.open(ctx, host); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, config.Store.Close()) }()

	if config.API, err = o.apiConfig(); err != nil {
		return err
	}
	if err := server.AddAdmission(config.API, host, unsupported); err != nil {
		return err
	}
	return server.Run(ctx, config)
}

func (o *serveOptions) hostConfig() (*rest.Config, error) {
	if o.kubeconfig == "" {
		config, err := rest.InClusterConfig()
		if err != nil {
			return nil, fmt.Errorf("--kubeconfig is needed outside a cluster: %w", err)
		}
		return config, nil
	}
	kubeconfig, err := member.ReadKubeconfig(o.kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig %s: %w", o.kubeconfig, err)
	}
	config, err := member.ConfigOfContext(kubeconfig, kubeconfig.CurrentContext)
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig %s: %w", o.kubeconfig, err)
	}
	return config, nil
}

func (o *serveOptions) apiConfig() (*genericapiserver.RecommendedConfig, error) {
	config := server.NewAPIConfig()
	if o.serving.ServerCert.CertDirectory == "" && o.store.kind == storeEmbedded {
		o.serving.ServerCert.CertDirectory = filepath.Join(o.store.dataDir, "certs")
	}
	var err error
	address := net.JoinHostPort(o.serving.BindAddress.String(), strconv.Itoa(o.serving.BindPort))
	if !o.serving.PermitPortSharing && !o.serving.PermitAddressSharing {
		// The library would listen only after it has logged a line or two.
		if o.serving.Listener, _, err = genericoptions.CreateListener("tcp", address, net.ListenConfig{}); err != nil {
			return nil, fmt.Errorf("%w; change --bind-address or --secure-port", err)
		}
	}
	if err := o.serving.MaybeDefaultWithSelfSignedCerts("localhost", nil, nil); err != nil {
		return nil, fmt.Errorf("--cert-dir: %w", err)
	}
	if err := o.serving.ApplyToConfig(&config.Config); err != nil {
		return nil, fmt.Errorf("%w; check --bind-address, --secure-port and the --tls flags", err)
	}
	if err := o.authentication.ApplyTo(&config.Authentication, config.SecureServing, config.OpenAPIConfig); err != nil {
		return nil, fmt.Errorf("delegating authentication to the host: %w", err)
	}
	if err := o.authorization.ApplyTo(&config.Authorization); err != nil {
		return nil, fmt.Errorf("delegating authorization to the host: %w", err)
	}
	return config, nil
}
