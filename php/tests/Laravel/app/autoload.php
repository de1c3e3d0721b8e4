<?php

declare(strict_types=1);

// What Composer's autoloader would do, with the Laravel that is on the include path.
require_once 'Illuminate/autoload.php';

spl_autoload_register(static function (string $class): void {
    $file = __DIR__ . '/src/' . substr($class, strlen('App\\')) . '.php';
    if (str_starts_with($class, 'App\\') && is_file($file)) {
        require $file;
    }
});
