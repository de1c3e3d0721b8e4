<?php

/** Loads the SDKs, if `composer install --working-dir php/tests/Sdk` has installed them. */

declare(strict_types=1);

if (is_file(__DIR__ . '/../../../target/sdks/autoload.php')) {
    require_once __DIR__ . '/../../../target/sdks/autoload.php';
}
