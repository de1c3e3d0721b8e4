<?php

declare(strict_types=1);

return [
    'default' => 'redis',
    'connections' => [
        'sync' => ['driver' => 'sync'],
        // Tests say when this has passed, so that none depends on the clock.
        'redis' => ['driver' => 'redis', 'connection' => 'default', 'queue' => 'default', 'retry_after' => 3600],
    ],
    'batching' => ['database' => 'sqlite', 'table' => 'job_batches'],
    'failed' => ['driver' => 'null'],
];
