<?php

/** Loads the package without Composer. */

declare(strict_types=1);

spl_autoload_register(static function (string $class): void {
    $file = __DIR__ . '/src/' . strtr(substr($class, strlen('Talario\\')), '\\', '/') . '.php';
    if (str_starts_with($class, 'Talario\\') && is_file($file)) {
        require $file;
    }
});

require __DIR__ . '/guard.php';
