<?php

declare(strict_types=1);

return ['default' => 'bucket', 'disks' => ['bucket' => ['driver' => 'local', 'root' => base_path('bucket')]]];
