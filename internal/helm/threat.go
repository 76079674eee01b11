package helm

import (
	"strconv"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// threat names the commands by which a release would delete an object that it lists.
func threat(o *inventory.Object, c claim) string {
	release, commands := c.release(), deletingCommands(o, c)
	if len(commands) == 0 {
		return "Only its resource policy protects it from " + release.String() + ", and '" + release.command(Upgrade) +
			"' to a chart with it would take it back."
	}
	return "It would be deleted " + strings.Join(commands, ", or ") + "."
}

func deletingCommands(o *inventory.Object, c claim) (commands []string) {
	release := c.release()
	if c.in(release.lastDeployed()) != nil && !keptOnUpdate(o) {
		commands = append(commands, "by '"+release.command(Upgrade)+"' to a chart without it")
	}
	if rollback := deletingRollback(o, c); rollback != "" {
		commands = append(commands, "by '"+rollback+"'")
	}
	if entry := c.in(release.newest((*revision).readable)); entry != nil && !entry.Keep && !release.uninstalled() {
		commands = append(commands, "by '"+release.command(Uninstall)+"'")
	}
	return commands
}

// deletingRollback is the shortest rollback that would delete the object, if there is one.
func deletingRollback(o *inventory.Object, c claim) string {
	release := c.release()
	without := release.newest(func(rev *revision) bool { return rev.readable() && c.in(rev) == nil })
	if without == nil || keptOnUpdate(o) || c.in(release.newest((*revision).readable)) == nil {
		return ""
	}
	return release.command(Rollback, strconv.Itoa(without.Revision))
}

func threatOfHistory(o *inventory.Object, c claim) string {
	// Even an uninstalled release can be rolled back, from its last manifest.
	if rollback := deletingRollback(o, c); rollback != "" {
		return "It would be deleted by '" + rollback + "'."
	}
	return "It would be taken back by '" + c.release().command(Rollback, strconv.Itoa(c[len(c)-1].Revision)) +
		"', and could then be deleted by an upgrade or an uninstall."
}
