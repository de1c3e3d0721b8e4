<?php

/** Writes a few tokens, and prints the megabytes by which that raised the peak, and the process. It also runs as a script. */

declare(strict_types=1);

use Talario\Pretrained\TextGenerator;

$peak = static fn(): float => (
    ((int) explode('VmHWM:', (string) file_get_contents('/proc/self/status'))[1] * 1024) / 1e6
);
$before = $peak();
/** @var string $model */
$model = $_GET['model'] ?? $argv[1];
TextGenerator::load($model)->generate('PHP is', 32, minNewTokens: 32);
echo $peak() - $before, ' ', (int) getmypid();
