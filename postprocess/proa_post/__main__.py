import sys

from proa_post.cli import main

sys.exit(main())
