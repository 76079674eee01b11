# Differs from what was migrated, so that the report has a difference and a new profile.
profiles:
  default: {slots: 2, command: cp $SRC $DEST}
  Extra_Fast: {command: rsync $SRC $DEST}
