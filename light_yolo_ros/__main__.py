"""`python -m light_yolo_ros`, which is how torchrun starts the command line."""

import sys

from .cli.main import main

sys.exit(main())
