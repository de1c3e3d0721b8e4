<?php

declare(strict_types=1);

require_once __DIR__ . '/../autoload.php';
require_once __DIR__ . '/Sdk/autoload.php';
require_once __DIR__ . '/TestCase.php';

foreach (glob(__DIR__ . '/Saved/*.php') as $file) {
    require_once $file;
}
require_once __DIR__ . '/Pretrained/PublishedCase.php';
require_once __DIR__ . '/Pretrained/ChatCase.php';
require_once __DIR__ . '/Pretrained/MediaCase.php';
require_once __DIR__ . '/Pretrained/Reciter.php';
require_once __DIR__ . '/Pretrained/SeededGguf.php';
require_once __DIR__ . '/Loading/LoadingCase.php';
require_once __DIR__ . '/Manual/Page.php';
require_once __DIR__ . '/Console/ConsoleCase.php';
require_once __DIR__ . '/Onnx/OnnxCase.php';
require_once __DIR__ . '/Distributed/DistributedCase.php';
require_once __DIR__ . '/Distributed/Runs.php';
require_once __DIR__ . '/Tables/FileCase.php';
require_once __DIR__ . '/Laravel/LaravelCase.php';
require_once __DIR__ . '/Sdk/Models.php';
require_once __DIR__ . '/Sdk/Ticket.php';
require_once __DIR__ . '/Serving/Apache.php';
require_once __DIR__ . '/Trees/TreeCase.php';

foreach (glob(__DIR__ . '/../../benches/serving/*.php') as $file) {
    require_once $file;
}
