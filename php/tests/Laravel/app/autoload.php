<?php

declare(strict_types=1);

// What Composer's autoloader would do, with the Laravel that came with the SDKs, or else the one on the include path.
require_once __DIR__ . '/../../Sdk/autoload.php';
if (!class_exists(Illuminate\Foundation\Application::class)) {
    require_once 'Illuminate/autoload.php';
}

spl_autoload_register(static function (string $class): void {
    $file = __DIR__ . '/src/' . substr($class, strlen('App\\')) . '.php';
    if (str_starts_with($class, 'App\\') && is_file($file)) {
        require $file;
    }
});
