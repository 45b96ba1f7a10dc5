package main

import (
	"cmp"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"net"
	"strconv"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apivalidation "k8s.io/apimachinery/pkg/util/validation"
	genericoptions "k8s.io/apiserver/pkg/server/options"
	"k8s.io/klog/v2"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/validation"
)

const storeEmbedded = "embedded"

type serveOptions struct {
	kubeconfig       string
	memberKubeconfig string
	store            string
	dataDir          string
	systemNamespace  string
	resolver         string
	federationName   string
	zoneName         string

	serving        *genericoptions.SecureServingOptionsWithLoopback
	authentication *genericoptions.DelegatingAuthenticationOptions
	authorization  *genericoptions.DelegatingAuthorizationOptions
}

func newServeOptions() *serveOptions {
	serving := genericoptions.NewSecureServingOptions()
	serving.BindPort, serving.Required = 8443, true
	serving.ServerCert.CertDirectory = ""
	// The aggregator sends all of its watches over one connection.
	serving.HTTP2MaxStreamsPerConnection = 1000
	return &serveOptions{
		serving:        serving.WithLoopback(),
		authentication: genericoptions.NewDelegatingAuthenticationOptions(),
		authorization:  genericoptions.NewDelegatingAuthorizationOptions(),
	}
}

func (o *serveOptions) addFlags(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.StringVar(&o.kubeconfig, "kubeconfig", "",
		"Kubeconfig of the host cluster, which authenticates, authorizes and admits requests. In-cluster if absent.")
	flags.StringVar(&o.memberKubeconfig, "member-kubeconfig", "", "Kubeconfig in which each context is a member cluster.")
	flags.StringVar(&o.store, "store", storeEmbedded, "Where to keep what users write: embedded (etcd inside the process).")
	flags.StringVar(&o.dataDir, "data-dir", "mcdns-data", "Folder of the embedded store.")
	flags.StringVar(&o.systemNamespace, "system-namespace", "kube-federation-system", "Namespace in which Domains take effect.")
	flags.StringVar(&o.resolver, "resolver", "",
		"HOST:PORT of the DNS server that resolves load balancers' hostnames. Those of /etc/resolv.conf if absent.")
	flags.StringVar(&o.federationName, "federation-name", "", "Name of a Domain to create at start if it is missing. Needs --zone-name.")
	flags.StringVar(&o.zoneName, "zone-name", "", "DNS domain of the Domain that --federation-name creates.")

	o.serving.AddFlags(flags)
	flags.Lookup("cert-dir").Usage = "Folder for the self-signed certificate that is used without --tls-cert-file. DATA-DIR/certs if absent."

	logFlags := flag.NewFlagSet("klog", flag.ContinueOnError)
	klog.InitFlags(logFlags)
	flags.AddGoFlag(logFlags.Lookup("v"))
}

func (o *serveOptions) validate() error {
	o.authentication.RemoteKubeConfigFile, o.authorization.RemoteKubeConfigFile = o.kubeconfig, o.kubeconfig
	if o.store != storeEmbedded {
		return fmt.Errorf("--store %q is not known: use %s", o.store, storeEmbedded)
	}
	if o.dataDir == "" {
		return errors.New("--data-dir is empty: name a folder")
	}
	if len(apivalidation.IsDNS1123Label(o.systemNamespace)) > 0 {
		return fmt.Errorf("--system-namespace %q is no namespace name: use at most 63 lower-case letters, digits and hyphens", o.systemNamespace)
	}
	if o.resolver != "" && !isHostPort(o.resolver) {
		return fmt.Errorf("--resolver %q must be HOST:PORT, such as 192.0.2.53:53", o.resolver)
	}
	return cmp.Or(o.validateDomain(), o.validateServing())
}

func isHostPort(address string) bool {
	host, port, err := net.SplitHostPort(address)
	number, portErr := strconv.ParseUint(port, 10, 16)
	return err == nil && portErr == nil && host != "" && number > 0
}

func (o *serveOptions) initialDomain() *v1alpha1.Domain {
	if o.federationName == "" {
		return nil
	}
	return &v1alpha1.Domain{ObjectMeta: metav1.ObjectMeta{Namespace: o.systemNamespace, Name: o.federationName}, Domain: o.zoneName}
}

func (o *serveOptions) validateDomain() error {
	if (o.federationName == "") != (o.zoneName == "") {
		return errors.New("--federation-name and --zone-name go together: give both or neither")
	}
	if domain := o.initialDomain(); domain != nil {
		if errs := validation.ValidateDomain(domain); len(errs) > 0 {
			if errs[0].Field == "domain" {
				return fmt.Errorf("--zone-name %q %s", o.zoneName, errs[0].Detail)
			}
			return fmt.Errorf("--federation-name %q: %s", o.federationName, errs[0].Detail)
		}
	}
	return nil
}

func (o *serveOptions) validateServing() error {
	if errs := o.serving.Validate(); len(errs) > 0 {
		return errs[0]
	}
	pair := o.serving.ServerCert.CertKey
	if (pair.CertFile == "") != (pair.KeyFile == "") {
		return errors.New("--tls-cert-file and --tls-private-key-file go together: give both or neither")
	}
	if pair.CertFile != "" {
		if _, err := tls.LoadX509KeyPair(pair.CertFile, pair.KeyFile); err != nil {
			return fmt.Errorf("--tls-cert-file %s and --tls-private-key-file %s are no usable pair: %w", pair.CertFile, pair.KeyFile, err)
		}
	}
	return nil
}
