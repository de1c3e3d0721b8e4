<?php

declare(strict_types=1);

use Illuminate\Contracts\Console\Kernel;
use Symfony\Component\Console\Input\ArgvInput;
use Symfony\Component\Console\Output\ConsoleOutput;

require __DIR__ . '/autoload.php';

$app = require getcwd() . '/bootstrap/app.php';
exit($app->make(Kernel::class)->handle(new ArgvInput(), new ConsoleOutput()));
