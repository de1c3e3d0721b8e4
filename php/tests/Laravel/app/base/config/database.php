<?php

declare(strict_types=1);

return [
    'default' => 'sqlite',
    'migrations' => 'migrations',
    'connections' => [
        'sqlite' => ['driver' => 'sqlite', 'database' => base_path('shop.sqlite'), 'prefix' => ''],
        'prefixed' => ['driver' => 'sqlite', 'database' => base_path('shop.sqlite'), 'prefix' => 'old_'],
    ],
    'redis' => [
        'client' => 'phpredis',
        'options' => ['prefix' => ''],
        'default' => ['host' => base_path('redis.sock'), 'port' => 0],
    ],
];
