"""Everything that talks to BigARTM. No other package imports `artm`."""
