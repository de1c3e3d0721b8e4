<?php

declare(strict_types=1);

namespace Talario\Internal\Persistence;

use Closure;
use ErrorException;
use Talario\Exception\DeviceException;
use Talario\Exception\FileException;
use Talario\Exception\MemoryException;
use Throwable;

/**
 * Runs file work, and reports its errors and PHP's warnings as a `FileException`. A failed device or a lack of memory
 * says nothing about the file, so those exceptions pass through.
 *
 * @internal
 */
final class Guard
{
    /**
     * @template T
     * @param Closure(): T $work
     * @return T
     */
    public static function run(string $failure, Closure $work): mixed
    {
        // E_WARNING is switched on, so that the handler can recognise an `@` by finding it off.
        $reporting = error_reporting(error_reporting() | E_WARNING);
        set_error_handler(self::raise(...), E_WARNING | E_NOTICE);
        try {
            return $work();
        } catch (DeviceException|MemoryException $error) {
            throw $error;
        } catch (Throwable $error) {
            throw new FileException("{$failure}: {$error->getMessage()}", previous: $error);
        } finally {
            restore_error_handler();
            error_reporting($reporting);
        }
    }

    private static function raise(int $level, string $message): bool
    {
        return (error_reporting() & E_WARNING) === 0 ? false : throw new ErrorException($message, severity: $level);
    }
}
