package peerpod

import (
	"fmt"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// The checks.
const (
	CheckDangling           = "vm-dangling"
	CheckUnclaimed          = "vm-unclaimed"
	CheckUnknown            = "vm-unknown"
	CheckPileUp             = "vm-pile-up"
	CheckStuck              = "peerpod-stuck"
	CheckUnsupported        = "peerpod-unsupported"
	CheckControllerAbsent   = "peerpod-ctrl-absent"
	CheckControllerNotReady = "peerpod-ctrl-not-ready"
	CheckTagUnset           = "cluster-tag-unset"
	CheckTagWrong           = "cluster-tag-wrong"
)

// Checks describes the checks of kubectl peerpod-gc.
var Checks = []finding.Check{
	{Name: CheckDangling, Severity: "error", Doc: "A pod VM of this cluster that no pod uses.", Repair: "`kubectl peerpod-gc`"},
	{
		Name: CheckUnclaimed, Severity: "warning", Doc: "A pod VM, or its side resources, that nothing ties to this cluster.",
		Repair: "`kubectl peerpod-gc --instance ID`, once you know that no other cluster uses it",
	},
	{Name: CheckUnknown, Severity: "warning", Doc: "A VM and a PeerPod whose evidence is in doubt.", Repair: "None: the message says what to look into."},
	{
		Name: CheckPileUp, Severity: "error",
		Doc:    "Ten or more unused VMs named after one pod, in place of a finding for each.",
		Repair: "Stop the pod's crash loop, then `kubectl peerpod-gc --pod NAME`.",
	},
	{
		Name: CheckStuck, Severity: "error; warning if the VM could not be looked for, or may be elsewhere",
		Doc: "A PeerPod that its pod no longer needs, and whose VM is gone or out of sight.", Repair: "`kubectl peerpod-gc`",
	},
	{Name: CheckUnsupported, Severity: "info", Doc: "A PeerPod of a provider whose machines this run cannot delete.", Repair: "None."},
	{
		Name: CheckControllerAbsent, Severity: "warning", Doc: "peerpod-ctrl is not deployed, so VMs will keep leaking.",
		Repair: "Set `resourceCtrl.enabled` in the `peerpods` chart.",
	},
	{Name: CheckControllerNotReady, Severity: "warning", Doc: "peerpod-ctrl has no ready replica.", Repair: "Find out why from its Deployment."},
	{
		Name: CheckTagUnset, Severity: "info", Doc: "The adaptor does not tag its VMs with this cluster's UID, so its leaks cannot be proved.",
		Repair: "Add `caa-cluster-uid` to the adaptor's `TAGS`; the finding gives the command.",
	},
	{
		Name: CheckTagWrong, Severity: "error", Doc: "The adaptor tags its VMs with another cluster's UID, which may then tear them down.",
		Repair: "Correct `caa-cluster-uid` in the adaptor's `TAGS`; the finding gives the command.",
	},
}

// IsAboutSetup reports whether a finding is about peerpod-ctrl or the adaptor's tags, and not about a VM.
func IsAboutSetup(f finding.Finding) bool {
	return slices.Contains([]string{CheckControllerAbsent, CheckControllerNotReady, CheckTagUnset, CheckTagWrong}, f.Check)
}

// PileSize is how many unused VMs named after one pod are one finding.
const PileSize = 10

// Command returns this run's command line, with more arguments.
type Command func(args ...string) string

// Piles groups the unused VMs that are named after one pod, where they are PileSize or more.
func Piles(judgements []Judgement) map[string][]Judgement {
	piles := map[string][]Judgement{}
	for _, j := range judgements {
		if stem := j.Pile(); stem != "" {
			piles[stem] = append(piles[stem], j)
		}
	}
	for stem, pile := range piles {
		if len(pile) < PileSize {
			delete(piles, stem)
		}
	}
	return piles
}

// Pile is the key under which Piles would have the VM, or empty.
func (j Judgement) Pile() string {
	if unused := j.Verdict == Dangling || j.Verdict == Unclaimed || j.Verdict == Young; unused && j.State != vm.Deleting {
		return j.stem
	}
	return ""
}

// Findings reports on the VMs and PeerPods that need attention.
func Findings(s Survey, judgements []Judgement, command Command) []finding.Finding {
	var findings []finding.Finding
	piles := Piles(judgements)
	for stem, pile := range piles {
		findings = append(findings, pileUp(s, stem, pile, command))
	}
	for _, j := range judgements {
		if f := findingOn(s, j, command); f.Check != "" && piles[j.Pile()] == nil {
			findings = append(findings, f)
		}
	}
	return findings
}

func findingOn(s Survey, j Judgement, command Command) finding.Finding {
	f := finding.Finding{Object: j.Ref(), Severity: finding.Warning}
	subject := "VM " + j.ID
	if len(j.PeerPods) > 0 && j.Verdict != Dangling {
		peerPod := j.PeerPods[0]
		f.Object, subject = peerPod.Ref(), peerPod.String()
		if peerPod.Terminating() {
			f.Outcome = finding.Settled(finding.Stuck)
		}
	}
	switch {
	case j.Verdict == Dangling:
		f.Check, f.Severity, f.Remedy = CheckDangling, finding.Error, command()
		f.Message = subject + " is dangling: " + j.Reason + "."
	case j.Verdict == Gone:
		f.Check, f.Severity, f.Remedy = CheckStuck, finding.Error, command()
		f.Message = subject + " is left over: " + j.Reason + "."
	case j.Verdict == Unclaimed:
		f.Check, f.Remedy = CheckUnclaimed, command("--instance", j.ID)
		f.Message = subject + " is unclaimed: " + j.Reason + "."
		if j.Batch != nil {
			f.Message += " Evidence: " + j.Batch.Evidence + "."
		}
	case j.Verdict != Unknown:
	case !slices.Contains(s.Supported, j.Provider):
		f.Check, f.Severity, f.Message = CheckUnsupported, finding.Info, subject+" is left alone: "+j.Reason+"."
	case j.MayBeElsewhere:
		f.Check, f.Remedy = CheckStuck, command("--instance", j.ID)
		f.Message = subject + " is left over: " + j.Reason + ". Look for the VM where the adaptor used to work; if it is gone, release the PeerPod:"
	case j.unseen && j.abandoned:
		f.Check, f.Message = CheckStuck, subject+" is left over, and its VM may still be running: "+j.Reason+"."
	case !j.unseen:
		f.Check, f.Message = CheckUnknown, subject+" is left alone: "+j.Reason+"."
	}
	return f
}

func pileUp(s Survey, stem string, pile []Judgement, command Command) finding.Finding {
	counts := map[Verdict]int{}
	for _, j := range pile {
		counts[j.Verdict]++
	}
	f := finding.Finding{
		Check: CheckPileUp, Severity: finding.Error, Object: inventory.Ref{APIVersion: "v1", Kind: PodKind.Kind, Name: stem},
		Message: fmt.Sprintf("%s named after pod %s are unused (%s).", text.Count(len(pile), "VM"), stem, Tally(counts)),
	}
	isOrdinary := ordinaryPods(s.Here)
	for _, pod := range s.Here.OfKind(PodKind) {
		if s.Naming.Stem(pod.Name) == stem && !finished(pod) && !isOrdinary(pod) {
			f.Object = pod.Ref()
			f.Message += " " + pod.String() + " still exists, and each failed start can leave another: mend or stop it first."
			break
		}
	}
	limit := fmt.Sprint(len(pile))
	f.Remedy = command("--pod", stem, "--max-deletions", limit)
	if counts[Unclaimed] > 0 {
		file := text.Command("podvm-" + stem + ".txt")
		f.Message += " Another cluster's live VM of that name would be among the unclaimed ones. " +
			"This lists them all in a file, shows what tells them apart, and asks. " +
			"If one stands apart, answer no, take it out of the file, and run the second command alone:"
		f.Remedy = command("--pod", stem, "-o", "name", "--fail-on", "never") + " > " + file + " && " + f.Remedy + " --instances-from " + file
	}
	return f
}

// Tally reads "2 dangling and 1 young".
func Tally(counts map[Verdict]int) string {
	var parts []string
	for _, verdict := range Verdicts {
		if counts[verdict] > 0 {
			parts = append(parts, text.Number(counts[verdict])+" "+string(verdict))
		}
	}
	return text.List(parts, len(parts))
}

// ElsewhereGaps says that VMs which are not found here may be running in a place that was not listed.
func ElsewhereGaps(judgements []Judgement) []inventory.Gap {
	elsewhere := slices.DeleteFunc(slices.Clone(judgements), func(j Judgement) bool { return !j.MayBeElsewhere })
	if len(elsewhere) == 0 {
		return nil
	}
	return []inventory.Gap{{
		Resource: "instances." + elsewhere[0].Provider, Reason: inventory.NotCollected,
		Message: text.Count(len(elsewhere), "VM") + " of a left-over PeerPod may be in another region or account; " +
			"look there with --region or --endpoint, or name the ID with --instance to release the PeerPod",
	}}
}
