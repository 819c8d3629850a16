# The orchard profile. Copy it and pass the copy as params_file:= to change more than a launch
# line holds. docs/node.md lists the parameters; those left out keep the node's defaults.
/**:
  ros__parameters:
    model: mango
