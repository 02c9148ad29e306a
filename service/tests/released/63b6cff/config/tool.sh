# Copies a module. Two of the validator's flags make it decline, or fail and repeat what it was given.
case $5 in
  --skip-block-layout) echo "Unhandled layout" >&2; exit 1 ;;
  --scalar-block-layout) echo "error: $GREETING $3 $4 $5" >&2; exit 1 ;;
esac
cp "$1" "$2"
