<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

use ErrorException;
use Override;
use Symfony\Component\Console\Application;
use Symfony\Component\Console\Command\Command;
use Symfony\Component\Console\Command\HelpCommand;
use Symfony\Component\Console\Command\ListCommand;
use Symfony\Component\Console\Exception\ExceptionInterface;
use Symfony\Component\Console\Input\ArgvInput;
use Symfony\Component\Console\Input\InputArgument;
use Symfony\Component\Console\Input\InputDefinition;
use Symfony\Component\Console\Input\InputOption;
use Talario\Internal\Support\Extension;
use Throwable;

/**
 * `vendor/bin/talario`. It uses only what symfony/console has in every version from 5.4 to 8.
 *
 * @internal
 */
final class Program extends Application
{
    /** @return int the exit status */
    public static function main(): int
    {
        self::catchPhpErrors();
        $program = new self('Talario', Extension::VERSION);
        $program->setAutoExit(false);
        $program->setCatchExceptions(false);
        $input = new ArgvInput();
        $input->setInteractive(false);
        try {
            return $program->run($input);
        } catch (ExceptionInterface $error) {
            Terminal::error((string) preg_replace('/\s*\n\s*/', ' ', $error->getMessage()));
            return Command::INVALID;
        } catch (Throwable $error) {
            // A closed pipe is no error to report: a reader such as `head` has stopped reading.
            if (!Terminal::isClosedPipe($error)) {
                Terminal::error(FlagHints::rewrite($error->getMessage()));
            }
            return Command::FAILURE;
        }
    }

    /** @return list<Command> */
    #[Override]
    protected function getDefaultCommands(): array
    {
        return [
            new HelpCommand(),
            new ListCommand(),
            new ChatCommand(),
            new DoctorCommand(),
            new InspectCommand(),
            new PredictCommand(),
            new TrainModelCommand(),
        ];
    }

    /** Without Symfony's flags for colour and verbosity, which would do nothing here. */
    #[Override]
    protected function getDefaultInputDefinition(): InputDefinition
    {
        return new InputDefinition([
            new InputArgument('command', InputArgument::REQUIRED, 'The command to run'),
            new InputOption('help', 'h', InputOption::VALUE_NONE, 'Describe a command'),
            new InputOption('version', 'V', InputOption::VALUE_NONE, 'Print the version'),
        ]);
    }

    /** Turns PHP's warnings into exceptions. Otherwise they would land in the output, and a failed write would go unseen. */
    private static function catchPhpErrors(): void
    {
        error_reporting(E_ALL & ~E_DEPRECATED & ~E_USER_DEPRECATED);
        // @mago-expect lint:no-ini-set
        ini_set('display_errors', '0');
        // @mago-expect lint:no-ini-set
        ini_set('log_errors', '0');
        set_error_handler(static fn(int $level, string $message): bool => (error_reporting() & $level) === 0
            ? true
            : throw new ErrorException($message, severity: $level));
        register_shutdown_function(static function (): void {
            $error = error_get_last();
            if ($error !== null && ($error['type'] & (E_ERROR | E_PARSE | E_COMPILE_ERROR)) !== 0) {
                Terminal::error($error['message']);
            }
        });
    }
}
