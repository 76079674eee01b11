package graph

import (
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Remedy is one thing to do about a cause.
type Remedy struct {
	Advice  string `json:"advice"`
	Command string `json:"command,omitempty"`
	// Deletes is the object that the command deletes, if it does.
	Deletes *inventory.Object `json:"-"`
}

// Remedies lists what to do about the cause, the safest first.
func (c Cause) Remedies() []Remedy {
	kubectl := func(o *inventory.Object, verb []string, flags ...string) string {
		return text.Command(append(append(append([]string{"kubectl"}, verb...), o.Ref().Args()...), flags...)...)
	}
	get := []string{"get"}
	run := func(advice, command string) Remedy { return Remedy{Advice: advice, Command: command} }
	remove := func(advice string, o *inventory.Object, flags ...string) Remedy {
		return Remedy{advice, kubectl(o, []string{"delete"}, flags...), o}
	}
	switch c.Kind {
	case DeadAPIService:
		name := "apiservice/" + c.Name
		return []Remedy{
			run("Bring the server behind the APIService back.", text.Command("kubectl", "describe", name)),
			{"If it was uninstalled for good, delete the APIService.", text.Command("kubectl", "delete", name), c.Via},
		}
	case DeadWebhook:
		return []Remedy{
			run("Bring the webhook's server back.", kubectl(c.Via, get, "-o", "yaml")),
			remove("If it was uninstalled for good, delete its configuration, with every webhook in it.", c.Via),
		}
	case DeadConversion:
		return []Remedy{
			run("Bring the conversion webhook's server back.", kubectl(c.Via, get, "-o", "jsonpath={.spec.conversion}")),
			run("If it was uninstalled for good, turn conversion off. Objects are then served unconverted.",
				kubectl(c.Via, []string{"patch"}, "--type=merge", "-p", `{"spec":{"conversion":{"strategy":"None","webhook":null}}}`)),
		}
	case NamespaceMissing:
		return []Remedy{run("Create the Namespace again. Its finalizers can then be cleared.", text.Command("kubectl", "create", "namespace", c.Name))}
	case Protection:
		return []Remedy{run(c.Detail+" Only if it is meant to go, lift the protection.", c.Lift)}
	case Policy, Webhook:
		return []Remedy{
			run("Ask the API server, which changes nothing. It may answer a controller otherwise than you.",
				kubectl(c.Object, []string{"delete"}, "--dry-run=server")),
			run("If the delete is meant, have it allowed, or leave the object out of what this matches.", kubectl(c.Via, get, "-o", "yaml")),
		}
	case UpdateRefused:
		return []Remedy{run("Mend it, or leave updates of this object out of what it matches.", kubectl(c.Via, get, "-o", "yaml"))}
	case BrokenDependent:
		return []Remedy{
			run("Take its owner off it. The deletion then goes on, and the dependent stays.",
				kubectl(c.Object, []string{"owner", "remove"}, "--owner", c.Via.Ref().TypeName())),
			remove("Or delete the dependent yourself.", c.Object),
		}
	case Deadlock:
		if c.Name != "" {
			return Cause{Kind: Finalizer, Object: c.Object, Name: c.Name}.Remedies()[1:]
		}
		return []Remedy{remove("Break the cycle at one object.", c.Object, "--cascade=background")}
	case InUse:
		return []Remedy{run("Stop using it, or delete what uses it. First see what that takes.", kubectl(c.Object, []string{"owner", "impact"}))}
	case Kubelet:
		return []Remedy{
			run("See whether the Pod's node is ready, and what its kubelet reports.", kubectl(c.Object, []string{"describe"})),
			remove("Only if the node is off for good, delete the Pod without it.", c.Object, "--grace-period=0", "--force"),
		}
	case Finalizer:
		unstick := run("If it is gone for good, remove the finalizer. Its clean-up is then never done.",
			kubectl(c.Object, []string{"owner", "unstick"}, "--finalizer", c.Name))
		if c.Alike {
			unstick = run("If it is gone for good, remove the finalizer from every terminating object in the namespace. Its clean-up is then never done.",
				text.Command("kubectl", "owner", "unstick", "--all", "-n", c.Object.Namespace, "--finalizer", c.Name))
		}
		return []Remedy{run("Get the controller behind "+c.Name+" running; the events may say what it lacks.", kubectl(c.Object, []string{"describe"})), unstick}
	case SpecFinalizer:
		return []Remedy{run("Get the controller behind "+c.Name+" running.", kubectl(c.Object, get, "-o", "yaml"))}
	default:
		return []Remedy{run("Read the namespace's conditions.", kubectl(c.Object, []string{"describe"}))}
	}
}
