#!/bin/sh
# Greets each name on the command line.

greet() {
  echo "Helo, $1!"
}

# Says how many people were greeted.
summary() {
  echo "Greeted $1 people."
}

# Greets everyone, then sums up.
main() {
  for name in $@; do
    greet "$name"
  done
  summary "$#"
}

main "$@"
