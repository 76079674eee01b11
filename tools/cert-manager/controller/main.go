// Controller runs cert-manager's real certificate controllers and its self-signed issuer, since its own main is in a module
// that is not published. It connects only to the cluster in its kubeconfig, and listens on nothing. The ACME controllers
// are left out: they link the SDK of every DNS provider.
//
// Usage: cert-manager KUBECONFIG [--enable-certificate-owner-ref]
package main

import (
	"context"
	"log"
	"os"
	"slices"
	"time"

	"github.com/cert-manager/cert-manager/pkg/controller"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/approver"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/selfsigned"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/issuing"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/keymanager"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/readiness"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/requestmanager"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/revisionmanager"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/trigger"
	_ "github.com/cert-manager/cert-manager/pkg/controller/issuers"
	_ "github.com/cert-manager/cert-manager/pkg/issuer/selfsigned"
)

func main() {
	if len(os.Args) < 2 || os.Args[1] == "" {
		log.Fatal("usage: cert-manager KUBECONFIG [--enable-certificate-owner-ref]")
	}
	ctx := context.Background()
	factory, err := controller.NewContextFactory(ctx, controller.ContextOptions{
		Kubeconfig: os.Args[1], KubernetesAPIQPS: -1,
		CertificateOptions: controller.CertificateOptions{
			EnableOwnerRef:                           slices.Contains(os.Args[2:], "--enable-certificate-owner-ref"),
			CertificateRequestMinimumBackoffDuration: time.Hour, CertificateRequestMaximumBackoffDuration: 32 * time.Hour,
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, construct := range controller.Known() {
		c, err := construct(factory)
		if err != nil {
			log.Fatal(err)
		}
		go func() { log.Fatal(c.Run(4, ctx)) }()
	}
	shared, err := factory.Build()
	if err != nil {
		log.Fatal(err)
	}
	shared.SharedInformerFactory.Start(ctx.Done())
	shared.KubeSharedInformerFactory.Start(ctx.Done())
	select {}
}
